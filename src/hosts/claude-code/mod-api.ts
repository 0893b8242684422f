// The part of Claude Code's mod interface that the plugin uses: its types, a codec for the chunks of its stream, and how
// to start a process with it. A mod has no Node APIs.

import type { CallWithId } from "../../engine/types.ts";
import { binaryPaths, type EngineProcess } from "../../entries/jsonl/resident-engine.ts";
import { finishFor } from "../../formats/messages/codec.ts";
import type { Codec, Part } from "../../formats/parts.ts";
import { BLANK_BUN_VARIABLES } from "../../state/config/environment.ts";

export const MOD_PLUGIN = "tool-repair";
/**
 * The command hooks are a second plugin, so that the mod can turn them off: a mod can do that to another plugin's
 * hooks, but not to its own. Even a hook that does nothing would cost a shell on every call.
 */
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

/** The call's arguments are further keys of the same object. */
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

/** Claude Code takes at most 4 MiB at a time. */
const PIECE = /[\s\S]{1,1000000}/gu;

async function openEngine($: Claude): Promise<unknown> {
  // Claude Code scans a mod's source for the variables that it may read, so each name must be a literal.
  const variables = {
    TOOL_REPAIR_HOME: await $.env.get("TOOL_REPAIR_HOME"),
    HOME: await $.env.get("HOME"),
    USERPROFILE: await $.env.get("USERPROFILE"),
    PATH: await $.env.get("PATH"),
  };
  const places = binaryPaths(variables, await $.session.cwd());
  for (const binary of places) {
    if (places.length > 1 && !(await $.fs.exists(binary).catch(() => false))) continue;
    return (await $.process.open({ argv: [binary, "repair"], env: BLANK_BUN_VARIABLES })).token;
  }
  throw new Error("there is no binary");
}

async function readToEnd($: Claude, token: unknown, onOutput: (text: string) => void): Promise<void> {
  for (let piece = await $.process.read({ token }); "text" in piece; piece = await $.process.read({ token }))
    if (piece.stream === "stdout") onOutput(piece.text);
}

async function sendText($: Claude, token: unknown, text: string): Promise<void> {
  for (const piece of text.match(PIECE) ?? []) await $.process.send({ token, text: piece });
}

/** Starts `tool-repair repair` through the mod interface. Claude Code ends the process when the session ends. */
export function startFromMod($: Claude, onOutput: (text: string) => void, onEnd: () => void): EngineProcess {
  const opened = openEngine($);
  opened.then((token) => readToEnd($, token, onOutput)).then(onEnd, onEnd);
  let sent: Promise<unknown> = opened;
  return {
    send(text): void {
      sent = sent.then(async () => sendText($, await opened, text)).catch(onEnd);
    },
    kill(): void {
      opened.then((token) => $.process.close({ token })).catch(() => {});
    },
  };
}

/** What a mod's `turn.step` yields. An `engine` chunk is opaque: a block's start or end, or a retry's marker. */
export type ModChunk = { ref?: number } & (
  | { kind: "text" | "thinking"; index: number; text: string }
  | { kind: "tool"; index: number; id: string; name: string }
  | { kind: "input"; index: number; json: string }
  | { kind: "stop"; stopReason: string | null }
  | { kind: "engine" }
);

function callChunks({ id, tool, arguments: json }: CallWithId, index: number, sent?: ModChunk): ModChunk[] {
  const isSame = sent?.kind === "tool" && sent.id === id && sent.name === tool;
  return [isSame ? sent : { ...sent, kind: "tool", index, id, name: tool }, { kind: "input", index, json }];
}

/** After a dropped connection, the retry arrives in the same step and uses the indexes again. */
export function modCodec(): Codec<ModChunk> {
  /** For each block, how many `engine` chunks had come by its latest piece. */
  const blocks = new Map<number, number>();
  let engineChunks = 0;
  let nextIndex = 0;

  function isRetry({ kind, index }: { kind: string; index: number }): boolean {
    const seenAt = blocks.get(index);
    if (seenAt === undefined || kind === "input") return false;
    // If text starts again, at least two `engine` chunks came in between: the starts of a response and of a block.
    return kind === "tool" || engineChunks - seenAt >= 2;
  }

  return {
    needsEnd: true,
    read(chunk) {
      if (chunk.kind === "engine") engineChunks++;
      if (chunk.kind === "stop") {
        blocks.clear();
        return chunk.stopReason === null ? [{ kind: "abandon" }] : [finishFor(chunk.stopReason), { kind: "end" }];
      }
      if (!("index" in chunk)) return [];
      const key = chunk.index;
      const parts: Part[] = isRetry(chunk) ? [{ kind: "abandon" }] : [];
      if (parts.length > 0) blocks.clear();
      nextIndex = Math.max(blocks.size > 0 ? nextIndex : 0, key + 1);
      blocks.set(key, engineChunks);
      if (chunk.kind === "tool") parts.push({ kind: "call", key, id: chunk.id, tool: chunk.name, arguments: "" });
      else if (chunk.kind === "input") parts.push({ kind: "call", key, arguments: chunk.json });
      else if (chunk.kind === "text") parts.push({ kind: "text", key, text: chunk.text });
      else if (chunk.kind === "thinking") parts.push({ kind: "reasoning", key, text: chunk.text });
      return parts;
    },
    write(chunk, parts, changes) {
      const part = parts.find(({ kind }) => kind !== "abandon");
      if (part?.kind === "finish" && part.added && chunk.kind === "stop")
        return [...part.added.flatMap((call) => callChunks(call, nextIndex++)), { ...chunk, stopReason: "tool_use" }];
      if (part?.kind === "call" && "index" in chunk) {
        const call = changes().calls.get(part.key);
        if (call) return part.first ? callChunks(call, chunk.index, chunk) : [];
      }
      if (!part || !("text" in part) || !("text" in chunk) || part.text === chunk.text) return [chunk];
      return part.text === "" ? [] : [{ ...chunk, text: part.text }];
    },
  };
}
