import { createHmac, randomBytes } from "node:crypto";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, textOf, tryParse } from "../../util/values.ts";
import { anthropicMessages } from "./formats/anthropic-messages.ts";
import { type Codecs, type Format, type JsonObject, type PastEntry, textIn } from "./formats/format.ts";
import { openAiChat } from "./formats/openai-chat.ts";
import { openAiResponses } from "./formats/openai-responses.ts";
import type { Conversation, ProxiedHost } from "./proxied-host.ts";
import type { Incoming } from "./upstream.ts";

const FORMATS = [openAiChat, anthropicMessages, openAiResponses];

/** Routes that take a history and give no reply to check. They must see the history that the model sees. */
const SIDE_ROUTE = /\/(count_tokens|input_tokens|compact)\/?$/;

const SESSION_HEADERS = ["x-claude-code-session-id", "session-id", "session_id", "x-session-id", "x-session-affinity"];

/** Keeps two runs with one prompt apart, and keeps anyone from testing a guess at the prompt against the telemetry. */
const RUN_KEY = randomBytes(16);

/** All that checking a reply needs of its request. A stream lasts long, so the history is not kept with it. */
export interface RequestFacts {
  /** A hash, since no header or body is stored. */
  session: string;
  model: string | undefined;
  wantsStream: boolean;
  /** Whether the model can answer with a call. If not, its reply is left alone. */
  allowsCalls: boolean;
  tools: OfferedTool[];
  unlistedTools: OfferedTool[];
  pastCallIds: string[];
  codecs: Codecs;
}

/** A request for a model's reply, in a format that we know. */
export interface ModelRequest {
  format: Format;
  text: string;
  history: PastEntry[];
  facts: RequestFacts;
}

export function formatOf(pathname: string): Format | undefined {
  const path = pathname.replace(SIDE_ROUTE, "").replace(/\/$/, "");
  return FORMATS.find(({ route }) => path.endsWith(route));
}

/** A client that names no session is taken to be in the same one for as long as its first prompt is the same. */
function sessionOf(headers: Headers, body: JsonObject, history: PastEntry[]): string {
  const named = SESSION_HEADERS.map((name) => headers.get(name)).find(Boolean) ?? textOf(body.prompt_cache_key);
  const mark = named ?? textIn(history.find((entry) => entry.kind === "user")?.content);
  return createHmac("sha256", RUN_KEY).update(mark).digest("hex").slice(0, 32);
}

function conversationOf(history: PastEntry[]): Conversation {
  return {
    userTexts: () => history.flatMap((entry) => (entry.kind === "user" ? textIn(entry.content) : [])),
    resultsOf(tool) {
      const toolsById = new Map<string, string>();
      return history.flatMap((entry) => {
        if (entry.kind === "call") toolsById.set(entry.id, entry.tool);
        return entry.kind === "result" && toolsById.get(entry.id) === tool ? textIn(entry.content) : [];
      });
    },
  };
}

export function readRequest(
  format: Format,
  { headers, target }: Incoming,
  text: string,
  host?: ProxiedHost,
): ModelRequest | undefined {
  const body = tryParse(text);
  if (!isRecord(body)) return undefined;
  const { tools, history, codecs } = format.read(body);
  const listed = new Set(tools.map(({ name }) => name));
  const toolChoice = dig(body, "tool_choice", "type") ?? body.tool_choice;
  const facts = {
    session: sessionOf(headers, body, history),
    model: textOf(body.model),
    wantsStream: body.stream === true,
    allowsCalls: tools.length > 0 && toolChoice !== "none" && !SIDE_ROUTE.test(target.pathname),
    tools,
    unlistedTools: host?.unlistedTools?.(conversationOf(history)).filter(({ name }) => !listed.has(name)) ?? [],
    pastCallIds: history.flatMap((entry) => (entry.kind === "call" ? entry.id : [])),
    codecs,
  };
  return { format, text, history, facts };
}
