// The lines of `tool-repair repair`, and a plugin's side of them. A mod has no Node APIs, so this file uses none.

import type { Call, Reply } from "../../engine/types.ts";
import type { CallDecision, ReplyDecision } from "../../session/decision.ts";
import type { OfferedTool, Origin, ReplyLimits } from "../../session/turn.ts";
import type { Mode } from "../../state/config/settings.ts";
import { dig, listOf, textOf, tryParse } from "../../util/values.ts";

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

/** `install` writes this as the first line of each plugin. */
declare const TOOL_REPAIR_WIRING: { binary?: string; mode?: Mode; version?: string } | undefined;

export const wiring = typeof TOOL_REPAIR_WIRING === "undefined" ? {} : TOOL_REPAIR_WIRING;

/** A plugin's first line. The binary checks no calls for a plugin of another version. */
export const GREETING = `${JSON.stringify({ pluginVersion: wiring.version ?? null })}\n`;

export function requestLine(request: Request): string {
  // The other schemas can be megabytes, and matter only when the name is not on offer.
  const called = "tool" in request ? request.tools?.find(({ name }) => name === request.tool) : undefined;
  const tools = called ? [called] : request.tools;
  const config = { mode: wiring.mode, ...request.config };
  return `${JSON.stringify({ defaultMode: "assist", ...request, tools, config })}\n`;
}

function callDecisionOf(answer: unknown, sent: Call): CallDecision {
  const keys = ["action", "tool", "arguments", "note", "notice", "ticket"];
  const [action, tool = sent.tool, text, note, notice, ticket] = keys.map((key) => textOf(dig(answer, key)));
  const said = { note, notice, ticket, awaitsResult: dig(answer, "awaitsResult") === true };
  if (action === "rewritten" && text !== undefined) return { action, tool, arguments: text, ...said };
  const blocked = action === "blocked" && note !== undefined;
  return { action: blocked ? "blocked" : "passed", tool: sent.tool, arguments: sent.arguments, ...said };
}

/** Anything but a whole, well-formed answer lets the call through as it was sent. */
export function readCallAnswer(line: string, sent: Call): CallDecision {
  return callDecisionOf(tryParse(line), sent);
}

/** Anything but a whole, well-formed answer leaves the reply as it is. */
export function readReplyAnswer(line: string, sent: Reply): ReplyDecision {
  const answer = tryParse(line);
  const [action, content = "", note, notice] = ["action", "content", "note", "notice"].map((key) =>
    textOf(dig(answer, key)),
  );
  const calls = listOf(dig(answer, "calls")) as CallDecision[];
  if (action === "rewritten" && calls.length > 0) return { action, calls, content, notice };
  const blocked = action === "blocked" && note !== undefined;
  return { action: blocked ? "blocked" : "passed", calls: [], content: sent.content, note, notice };
}
