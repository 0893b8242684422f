import type { FieldAliases } from "../engine/types.ts";
import type { SchemaTable } from "../schemas/lookup.ts";
import type { LearnFromLines } from "../schemas/session-log.ts";

/** What the engine needs to know of a host. */
export interface Host {
  /** As telemetry names it. */
  name: string;
  /** The name that its learned schemas are filed under. */
  catalog: string;
  bundledSchemas(): Promise<SchemaTable>;
  aliases: Readonly<Record<string, FieldAliases>>;
  learn?: LearnFromLines;
  /** Finds a session's logs for a plugin, which is not told where they are. */
  findLogs?(session: string, agent: string | undefined): Promise<string[]>;
  /** Set where the plugin only repairs, and leaves blocking and notes to the command hooks beside it. */
  hooksSpeakForPlugin?: boolean;
}

/** A call's arguments. The text is made on demand, since a valid call never needs it. */
export interface SentArguments {
  /** `undefined` when the text is not JSON. */
  value: unknown;
  text(): string | Promise<string>;
}

export type Payload = Readonly<Record<string, unknown>>;

export interface HookCall {
  tool: string;
  id: string | undefined;
  /** `"withheld"` if the host does not pass them on, `"abridged"` if it kept only the start of malformed text. */
  arguments: SentArguments | "withheld" | "abridged";
  response: unknown;
}

/** A host that runs `check` as a command hook. */
export interface HookHost extends Host {
  canRewrite: boolean;
  hearsNotesBeforeCall: boolean;
  logPaths(payload: Payload): string[];
  /** Corrects what the payload makes of a call's arguments. */
  restore?(call: HookCall, payload: Payload, event: string): HookCall | Promise<HookCall>;
  /** Whether the host checks this tool's arguments itself before any hook sees them. */
  validatesItself?(tool: string, payload: Payload): Promise<boolean>;
  /** Whether a tool's result is the host's own refusal of the call's name or arguments. */
  isRefusal(response: string): boolean;
}
