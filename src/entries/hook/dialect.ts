import type { Call } from "../../engine/types.ts";
import type { HostTools } from "../../session/turn.ts";

export type Payload = Readonly<Record<string, unknown>>;

export interface HookCall extends Call {
  /** `tool_input`, parsed. */
  input: unknown;
  response: unknown;
}

/** One host's way of running `check` as a command hook. */
export interface HookDialect extends HostTools {
  /** Whether a payload looks like this dialect's. It is asked only when `--host` names none. */
  recognises?(payload: Payload): boolean;
  /** Whether a payload can be no other dialect's, whatever `--host` says. */
  isUnmistakable?(payload: Payload): boolean;
  /** Whether the host's plugin is at work in this session, so that the hook has nothing to do. */
  isLeftToPlugin?(payload: Payload): boolean;
  canRewrite: boolean;
  hearsNotesBeforeCall: boolean;
  /** Whether it shows the person a `systemMessage`. */
  showsNotices?: boolean;
  /** Whether its Stop hook is given the reply, and can send the model back. */
  hearsStop?: boolean;
  /** Set where the payload's `model` is only a label, so that the log's counts first. */
  labelsModel?: boolean;
  logPaths(payload: Payload): string[] | Promise<string[]>;
  /** Corrects what the payload makes of a call's arguments. */
  restore?(call: HookCall, payload: Payload, event: string): HookCall | Promise<HookCall>;
  /** Whether the host checks this tool's arguments itself before any hook sees them. */
  validatesItself?(tool: string, payload: Payload): boolean;
  /** Whether a tool's result is the host's own refusal of the call's name or arguments. */
  isRefusal(response: string): boolean;
  /** Set where PostToolBatch is the one event that shows every result. */
  followsBatches?: boolean;
  /** Whether the model has been sent this call's result. True where the session's log cannot tell. */
  hasSeenResult?(callId: string, payload: Payload): Promise<boolean>;
  /** For a hook that can store nothing: how often the session's log shows that the model saw this same call blocked. */
  timesBlocked?(call: Call, payload: Payload): Promise<number>;
}
