// Reads and rewrites the parts of an AI SDK model's reply.
import { readParseError } from "../../engine/replies/parse-errors.ts";
import type { CallWithId, ParseError } from "../../engine/types.ts";
import {
  addedBy,
  type Changes,
  type Codec,
  type FinishPart,
  finishesWithCalls,
  type Part,
  type Served,
} from "../parts.ts";
import type { CallOptions, OfType, ReplyPart } from "./request.ts";

/** After any other finish reason, such as an error or a content filter, the SDK runs no call. */
const FINISH_REASONS: Readonly<Record<string, FinishPart["reason"]>> = {
  stop: "complete",
  "tool-calls": "complete",
  length: "cut-off",
  other: "other",
};

/** The SDK drops an empty raw chunk, and in version 6 it restarts the timer between chunks. */
export const KEEP_ALIVE: ReplyPart = { type: "raw", rawValue: undefined };

type CallPiece = OfType<ReplyPart, "tool-input-start" | "tool-input-delta" | "tool-input-end" | "tool-call">;

const idOf = (piece: CallPiece): string => (piece.type === "tool-call" ? piece.toolCallId : piece.id);

/**
 * Reads what a provider has thrown or streamed: the server's error object or message, an `APICallError` with the
 * `responseBody`, or a `TypeValidationError` whose `value` is an event that the provider did not expect.
 */
export function parseErrorIn(error: unknown): ParseError | undefined {
  const { responseBody, value, message } = (error ?? {}) as Record<string, unknown>;
  return readParseError(responseBody ?? value ?? (error instanceof Error ? message : error));
}

function piecesOf({ id, tool: toolName, arguments: input }: CallWithId): ReplyPart[] {
  return [
    { type: "tool-input-start", id, toolName },
    { type: "tool-input-delta", id, delta: input },
    { type: "tool-input-end", id },
    { type: "tool-call", toolCallId: id, toolName, input },
  ];
}

function changedPiece(piece: CallPiece, { id, tool: toolName, arguments: input }: CallWithId): ReplyPart[] {
  switch (piece.type) {
    case "tool-input-start":
      return [
        { ...piece, id, toolName },
        { type: "tool-input-delta", id, delta: input },
      ];
    case "tool-input-delta":
      return [];
    case "tool-input-end":
      return [{ ...piece, id }];
    default:
      return [{ ...piece, toolCallId: id, toolName, input }];
  }
}

/** The SDK runs a call from its `tool-call` part alone. The pieces before it only show the call as it grows. */
export class PartCodec implements Codec<ReplyPart> {
  readonly needsEnd = true;
  /** The calls that the provider runs, which we neither hold nor check. */
  private readonly providerIds = new Set<string>();
  /** The keys of the unfinished calls under each id, which some providers give twice. */
  private readonly open = new Map<string, number[]>();
  private nextKey = 0;
  private latest: ReplyPart | undefined;
  private servedModel: string | undefined;
  /** The tools that the provider defines. They have no schema here, so their calls go on as they are. */
  private readonly providerTools: ReadonlySet<string>;

  constructor(private readonly params: CallOptions) {
    this.providerTools = new Set(params.tools?.flatMap(({ type, name }) => (type === "function" ? [] : name)));
  }

  /** A caller that asked for raw chunks would receive ours among them. */
  keepAlive(): ReplyPart | undefined {
    return this.params.includeRawChunks ? undefined : KEEP_ALIVE;
  }

  served(): Served {
    return { servedModel: this.servedModel };
  }

  /** Whether a part belongs to a call that is the caller's to run. */
  isOfCall(part: ReplyPart): part is CallPiece {
    if (part.type !== "tool-call" && !part.type.startsWith("tool-input-")) return false;
    return !("providerExecuted" in part && part.providerExecuted) && !this.providerIds.has(idOf(part as CallPiece));
  }

  parseError(): ParseError | undefined {
    return this.latest?.type === "error" ? parseErrorIn(this.latest.error) : undefined;
  }

  /** The attempt adds the finish, once it has closed the open blocks. */
  endWith(calls: CallWithId[]): ReplyPart[] {
    return calls.flatMap(piecesOf);
  }

  read(event: ReplyPart): Part[] {
    this.latest = event;
    if (event.type === "tool-input-start" && event.providerExecuted) this.providerIds.add(event.id);
    if (this.isOfCall(event)) return [this.readPiece(event)];
    switch (event.type) {
      case "text":
      case "reasoning":
        return [{ kind: event.type, key: this.nextKey++, text: event.text }];
      case "text-delta":
        return [{ kind: "text", key: `text ${event.id}`, text: event.delta }];
      case "reasoning-delta":
        return [{ kind: "reasoning", key: `reasoning ${event.id}`, text: event.delta }];
      case "response-metadata":
        this.servedModel = event.modelId ?? this.servedModel;
        return [];
      case "finish": {
        const reason = FINISH_REASONS[event.finishReason.unified];
        return reason
          ? [{ kind: "finish", reason, isPlainStop: event.finishReason.unified === "stop" }, { kind: "end" }]
          : [{ kind: "abandon" }];
      }
      default:
        return [];
    }
  }

  write(event: ReplyPart, parts: readonly Part[], changes: () => Changes): ReplyPart[] {
    const [part] = parts;
    const added = addedBy(parts);
    if (event.type === "finish" && finishesWithCalls(parts))
      return [...added.flatMap(piecesOf), { ...event, finishReason: { ...event.finishReason, unified: "tool-calls" } }];
    if (part?.kind === "call") {
      if (changes().dropped.has(part.key)) return [];
      const call = changes().calls.get(part.key);
      return call ? changedPiece(event as CallPiece, call) : [event];
    }
    if (part?.kind !== "text" && part?.kind !== "reasoning") return [event];
    const [field, sent] = "delta" in event ? ["delta", event.delta] : ["text", (event as { text: string }).text];
    if (part.text === sent) return [event];
    return part.text === "" ? [] : [{ ...event, [field]: part.text }];
  }

  private readPiece(piece: CallPiece): Part {
    const id = idOf(piece);
    const keys = this.open.get(id) ?? [];
    this.open.set(id, keys);
    if (piece.type === "tool-input-start" || keys.length === 0) keys.push(this.nextKey++);
    const key = (
      piece.type === "tool-call" ? keys.shift() : keys.at(piece.type === "tool-input-end" ? 0 : -1)
    ) as number;
    const tool = "toolName" in piece ? piece.toolName : undefined;
    const text = piece.type === "tool-call" ? piece.input : "";
    return { kind: "call", key, id, tool, arguments: text, opaque: this.providerTools.has(tool ?? "") };
  }
}
