// How the plugin speaks through one of DSH's agents, to its model and to the person.
import { randomUUID } from "node:crypto";

export interface Agent {
  session: {
    header: { id: string; version: number; cwd?: string };
    append(type: string, data: object): void;
  };
  steer(message: object): void;
}

const SENDER = "tool-repair";

/** Gives the model a message, for which a turn that would have ended goes on. */
export function tellModel(agent: Agent, text: string): void {
  // A log of either age cannot be opened again if it holds the other's form.
  const source = agent.session.header.version >= 4 ? { kind: `plugin:${SENDER}` } : { kind: "plugin", plugin: SENDER };
  agent.steer({ id: randomUUID(), role: "user", content: [{ type: "text", text }], source });
}

/** A command's result is the one row of the web interface that the model is not sent. Headless DSH has only stderr. */
export function tellPerson(agent: Agent | undefined, text: string): void {
  // A line would spoil the screen of a profile that has taken over the terminal.
  if (!process.stdin.isRaw) process.stderr.write(`${text}\n`);
  const commandId = randomUUID();
  try {
    agent?.session.append("command/run", { commandId, name: SENDER, source: { kind: "user" } });
    agent?.session.append("command/done", { commandId, kind: "success", text: text.replace(`${SENDER} `, "") });
  } catch {
    // A notice must never cost a call its result.
  }
}
