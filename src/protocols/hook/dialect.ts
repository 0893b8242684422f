import type { HostTools } from "../../session/host-tools.ts";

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
export interface HookHost extends HostTools {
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
