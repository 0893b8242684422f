// Reads a request for a model's reply, in any format that we know, and finds what a strict provider would refuse in it.
import { hasTooManyValues } from "../util/json-source.ts";
import { contentText, dig, isRecord, listOf, textOf, tryParse } from "../util/values.ts";
import { openAiChat } from "./chat/format.ts";
import { validToolName } from "./fields.ts";
import type { CallEntry, Format, HistoryEntry, RequestParts } from "./format.ts";
import type { EventData, JsonEdit } from "./json.ts";
import { anthropicMessages } from "./messages/format.ts";
import { ollamaChat } from "./ollama.ts";
import { withParseErrors } from "./parse-errors.ts";
import { openAiResponses } from "./responses/format.ts";

const FORMATS = [openAiChat, anthropicMessages, openAiResponses, ollamaChat];

export interface ModelRequest extends RequestParts {
  format: Format;
  model: string | undefined;
  wantsStream: boolean;
  pastCallIds: string[];
  /** The provider keeps a part of the conversation, and the request only names it. */
  hasHiddenHistory: boolean;
}

export function formatAt(pathname: string): Format | undefined {
  const path = pathname.replace(/\/$/, "");
  return FORMATS.find(({ route }) => path.endsWith(route));
}

/** For a gateway with a path of its own: tells the format from how the request writes its tools. */
export function formatByTools(body: EventData): Format | undefined {
  const anyHas = (key: string): boolean => listOf(body.tools).some((tool) => dig(tool, key));
  if ("input" in body) return anyHas("parameters") || anyHas("tools") ? openAiResponses : undefined;
  if (anyHas("function")) return openAiChat;
  return anyHas("input_schema") ? anthropicMessages : undefined;
}

/** The texts of the user's messages and of the tools' results. */
export function textsIn(history: readonly HistoryEntry[]): string[] {
  return history.flatMap((entry) => ("content" in entry ? contentText(entry.content) : []));
}

function maxTokensOf(body: EventData): number | undefined {
  const limits = [
    body.max_completion_tokens,
    body.max_tokens,
    body.max_output_tokens,
    dig(body, "options", "num_predict"),
  ];
  return limits.find((limit) => typeof limit === "number");
}

/** The names that the provider has accepted in a request: those of its tools and of its past calls. */
export function toolNamesIn({ tools, history }: RequestParts): Set<string> {
  return new Set([
    ...tools.map(({ name }) => name),
    ...history.flatMap((entry) => (entry.kind === "call" ? entry.tool : [])),
  ]);
}

export function readRequest(format: Format, body: EventData): ModelRequest {
  const parts = format.read(body);
  const model = textOf(body.model);
  return {
    ...parts,
    format,
    model,
    limits: { ...parts.limits, maxTokens: maxTokensOf(body) },
    // One of several alternative replies cannot be replaced by itself.
    codecFor: parts.hasChoices ? parts.codecFor : withParseErrors(parts.codecFor, format, model),
    wantsStream: parts.wantsStream ?? body.stream === true,
    pastCallIds: parts.history.flatMap((entry) => (entry.kind === "call" && entry.id) || []),
    hasHiddenHistory: parts.continues !== undefined || parts.history.some(({ kind }) => kind === "reference"),
  };
}

/** Providers parse the arguments of past calls for their chat template, and fail on anything but an object. */
function asObjectText(text: string): string {
  return isRecord(tryParse(text)) ? text : "{}";
}

function editsForCall(call: CallEntry, acceptedNames: ReadonlySet<string> | undefined): JsonEdit[] {
  if (call.opaque || hasTooManyValues(call.arguments)) return [];
  const text = asObjectText(call.arguments);
  const keepsName = call.tool !== "" && (acceptedNames?.has(call.tool) ?? true);
  const tool = keepsName ? call.tool : validToolName(call.tool);
  return tool === call.tool && text === call.arguments ? [] : call.replaceWith({ tool, arguments: text });
}

/**
 * Names each past call that has no name, replaces arguments that are no object, and fills blank replies. With
 * `acceptedNames`, any other name is made valid too.
 */
export function editsForStrictProviders(
  history: readonly HistoryEntry[],
  acceptedNames?: ReadonlySet<string>,
): JsonEdit[] {
  return history.flatMap((entry, at) => {
    if (entry.kind === "call") return editsForCall(entry, acceptedNames);
    // An assistant message at the end is a prefill, which may be blank.
    return entry.kind === "reply" && at < history.length - 1 ? entry.editsIfBlank() : [];
  });
}
