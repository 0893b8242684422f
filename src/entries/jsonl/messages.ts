// The request lines of `tool-repair repair`.

import type { Call, Reply } from "../../engine/types.ts";
import type { OfferedTool, Origin, ReplyLimits } from "../../session/turn.ts";
import type { Mode } from "../../state/config/settings.ts";

/** A caller that gives `replyId` also reports each result, and gets its notes in the answer to that. */
export interface RequestContext extends ReplyLimits, Origin {
  /** Asks for a decision as well as an outcome, and for a record. */
  host?: string | undefined;
  session?: string | undefined;
  agent?: string | undefined;
  promptId?: string | undefined;
  replyId?: string | undefined;
  cwd?: string | undefined;
  tools?: readonly OfferedTool[] | undefined;
  unlistedTools?: readonly OfferedTool[] | undefined;
  servers?: readonly string[] | undefined;
  config?: object | undefined;
  /** The mode where neither `config` nor the user's file sets one. */
  defaultMode?: Mode | undefined;
  /** The ids of the conversation's calls. Asks for a fresh `callId` for each call in the answer, or for the reply. */
  usedIds?: readonly string[] | undefined;
}

export interface CallRequest extends RequestContext, Call {
  callId?: string | undefined;
  schema?: unknown;
  knownTools?: readonly string[] | undefined;
}

export interface ReplyRequest extends RequestContext, Reply {
  /** Set when it is too late to add a call to the reply, so that the model has to be asked for it. */
  shown?: boolean | undefined;
  /** The texts of the conversation's user messages and tool results. */
  history?: readonly string[] | undefined;
  /** The texts of its system and developer messages. */
  instructions?: readonly string[] | undefined;
  hasHiddenHistory?: boolean | undefined;
  resumes?: readonly string[] | undefined;
}

export interface ResultRequest extends RequestContext {
  ticket: string;
  result: string;
  failed: boolean;
  /** The host took the call in spite of its fault. */
  tolerated?: boolean | undefined;
}

/** A step of the plugin's own failed, and the reply went on unchecked. */
export interface ErrorRequest extends RequestContext {
  failedStep: string;
  errorName: string;
}

export type Request = CallRequest | ReplyRequest | ResultRequest | ErrorRequest;
