// The part of Claude Code's mod interface that the plugin uses.
import type { ModChunk } from "./codec.ts";

export const MOD_PLUGIN = "tool-repair";
/** Even a hook that does nothing costs a shell on every call. A mod can keep out another plugin's, but not its own. */
export const HOOKS_PLUGIN = "tool-repair-hooks";

export interface Claude {
  session: {
    id(): Promise<string>;
    cwd(): Promise<string>;
    /** Gives an object with the reason if the messages cannot be read. */
    messages(request: { agentId?: string; as: "api" }): Promise<unknown>;
  };
  tool: { list(): Promise<{ name: string }[]> };
  env: { get(name: string): Promise<string | undefined>; set(name: string, value: string): Promise<unknown> };
  fs: { exists(path: string): Promise<boolean> };
  ui: { log(text: string): void };
  process: {
    open(request: { argv: string[]; env: Record<string, string> }): Promise<{ token: unknown }>;
    send(request: { token: unknown; text: string }): Promise<void>;
    read(request: { token: unknown }): Promise<{ stream: string; text: string } | { exit: unknown }>;
    close(request: { token: unknown }): Promise<void>;
  };
}

export interface Step {
  turnId: string;
  model: string;
  agentId?: string;
}

/** The arguments are spread beside these. */
export interface ToolUse extends Record<string, unknown> {
  tool: string;
  tool_use_id: string;
  agentId?: string;
}

export interface Stop {
  agent_id?: string;
  last_assistant_message?: string;
}

export interface ToolAnswer {
  deny?: string;
  text?: string;
  isError?: boolean;
  context?: readonly string[];
}

/** One row of the conversation, before it is stored. */
export interface Row {
  message: { content: { tool_use_id?: string; content?: unknown }[] };
}

export interface HookAnswer {
  block?: string;
}

/** `origin` says who raised the event: Claude Code itself, or a plugin. */
export type Next<Event, Result> = ((event: Event) => Promise<Result>) & { origin: { plugin: string } };
export type Hook<Event, Result> = ($: Claude, event: Event, next: Next<Event, Result>) => Promise<Result>;

export interface On {
  (event: "session.append", matcher: object, hook: Hook<Row, unknown>): void;
  (event: "tool.call", hook: Hook<ToolUse, ToolAnswer>): void;
  (event: "plugin.register", matcher: { name: string }, hook: Hook<{ provides: object }, unknown>): void;
  (event: "classic.Stop" | "classic.SubagentStop", hook: Hook<Stop, HookAnswer>): void;
  (
    event: "turn.step",
    hook: ($: Claude, step: Step, next: (step: Step) => AsyncIterable<ModChunk>) => AsyncGenerator<ModChunk>,
  ): void;
}
