// The request lines of `tool-repair repair`, and how one is parsed and checked. The manual lists every key.

import { readParseError } from "../../engine/replies/parse-errors.ts";
import type { Call, Copy, JsonSchema, ParseError, Reply } from "../../engine/types.ts";
import { anthropicMessages } from "../../formats/messages/format.ts";
import { formatByTools, textsIn } from "../../formats/request.ts";
import type { OfferedTool, Origin, ReplyLimits } from "../../session/turn.ts";
import { checkConfig, type Mode } from "../../state/config/settings.ts";
import { readSchema, readTools } from "../../state/schemas/tool-lists.ts";
import { hasTooManyValues, sourceAt, TOO_MANY_VALUES } from "../../util/json-source.ts";
import { isRecord, textOf, tryParse } from "../../util/values.ts";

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
  /** Has the keys of config.json, and overrules that file. */
  config?: unknown;
  /** The mode where neither `config` nor the user's file sets one. */
  defaultMode?: Mode | undefined;
  /** The ids of the conversation's calls. Asks for a fresh `callId` for each call in the answer, or for the reply. */
  usedIds?: readonly string[] | undefined;
  /** The line shares nothing with earlier ones, except what its `session` has saved. */
  standalone?: boolean | undefined;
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

/** A request whose schema has been checked. */
export type CheckedRequest = Request & { schema?: JsonSchema };

function schemaOf(value: unknown): JsonSchema | undefined {
  if (isRecord(value) || typeof value === "boolean" || value === undefined || value === null) return readSchema(value);
  throw new Error('"schema" must be a JSON Schema');
}

const textsOf = (value: unknown): string[] | undefined => (Array.isArray(value) ? value.map(String) : undefined);

/** A plugin that does not have the table of known errors sends the server's error as it came. */
function parseErrorOf({ parseError, serverError }: Record<string, unknown>): ParseError | undefined {
  if (isRecord(parseError)) {
    const { rawCall, position, fault } = parseError;
    return { rawCall: textOf(rawCall), position: Number(position) || undefined, fault: textOf(fault) };
  }
  const known = readParseError(serverError);
  if (serverError && !known) throw new Error('"serverError" is not about the model\'s call');
  return known;
}

function copyOf(value: unknown): Copy | undefined {
  const { position, count, hitLimit, wholeArguments } = isRecord(value) ? value : {};
  if (typeof position !== "number" || typeof count !== "number") return undefined;
  return { position, count, hitLimit: hitLimit === true, wholeArguments: textOf(wholeArguments) };
}

/** The keys that count only in a line with a `host`. */
function pluginKeysOf(fields: Record<string, unknown>): RequestContext {
  const textKeys = ["host", "session", "agent", "promptId", "replyId", "cwd", "servedBy", "servedModel"];
  return {
    ...Object.fromEntries(textKeys.map((key) => [key, textOf(fields[key])])),
    unlistedTools: readTools(fields.unlistedTools),
    allowedTools: textsOf(fields.allowedTools),
    singleCall: fields.singleCall === true,
    structuredOutput: fields.structuredOutput === true,
    prefilled: fields.prefilled === true,
    usedIds: textsOf(fields.usedIds),
    standalone: fields.standalone === true,
    defaultMode: checkConfig({ mode: fields.defaultMode ?? undefined }).mode,
  };
}

function contextOf(fields: Record<string, unknown>): RequestContext {
  return {
    provider: textOf(fields.provider),
    model: textOf(fields.model),
    tools: readTools(fields.tools),
    servers: textsOf(fields.servers),
    config: fields.config ?? undefined,
    ...(textOf(fields.host) !== undefined && pluginKeysOf(fields)),
  };
}

/** A plugin may send the request that a reply answers, in place of the keys that can be read from it. */
function keysInModelRequest(body: unknown): Partial<ReplyRequest> {
  if (!isRecord(body)) return {};
  // Bedrock's Converse is no format of ours, but its texts are where Anthropic's are.
  const { limits, history, instructions } = (formatByTools(body) ?? anthropicMessages).read(body);
  return { ...limits, history: textsIn(history), instructions: instructions() };
}

/** An error names the cause and never quotes the line. */
export function parseRequest(line: string): CheckedRequest {
  if (hasTooManyValues(line)) throw new Error(TOO_MANY_VALUES);
  const fields = tryParse(line);
  if (!isRecord(fields)) throw new Error(fields === undefined ? "not valid JSON" : "not a JSON object");
  const cutOff = fields.cutOff === true;
  const [ticket, failedStep] =
    textOf(fields.host) === undefined ? [] : [textOf(fields.ticket), textOf(fields.failedStep)];
  if (ticket)
    return {
      ...contextOf(fields),
      ticket,
      result: textOf(fields.result) ?? "",
      failed: fields.failed === true,
      tolerated: fields.tolerated === true,
    };
  if (failedStep) return { ...contextOf(fields), failedStep, errorName: String(fields.errorName) };
  if (fields.tool === undefined && fields.content !== undefined) {
    const content = fields.content ?? "";
    if (typeof content !== "string") throw new Error('"content" must be the text of the reply');
    return {
      ...contextOf(fields),
      content,
      reasoning: textOf(fields.reasoning),
      cutOff,
      parseError: textOf(fields.host) === undefined ? undefined : parseErrorOf(fields),
      shown: fields.shown === true,
      history: textsOf(fields.history),
      instructions: textsOf(fields.instructions),
      resumes: textsOf(fields.resumes),
      hasHiddenHistory: fields.hasHiddenHistory === true,
      ...keysInModelRequest(fields.modelRequest),
    };
  }
  // Among offered tools, an empty name is the model's or a gateway's fault, and not the caller's.
  const tool = fields.tool === "" && Array.isArray(fields.tools) ? "" : textOf(fields.tool);
  const sent = fields.arguments;
  if (tool === undefined) throw new Error('"tool" must be the name of a tool');
  if (sent === undefined) throw new Error('"arguments" is missing');
  return {
    ...contextOf(fields),
    tool,
    arguments: typeof sent === "string" ? sent : (sourceAt(line, "arguments") as string),
    cutOff,
    copy: copyOf(fields.copy),
    freeForm: typeof fields.freeForm === "boolean" ? fields.freeForm : undefined,
    callId: textOf(fields.callId),
    schema: schemaOf(fields.schema),
    knownTools: textsOf(fields.knownTools),
  };
}
