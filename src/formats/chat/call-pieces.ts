import { dig, isRecord, textOf } from "../../util/values.ts";
import type { BlockKey, CallPart } from "../parts.ts";

/** Follows JSON text piece by piece, to tell whether all that it opened is closed. */
class Nesting {
  private depth = 0;
  private inString = false;
  private isEscaped = false;
  private hasText = false;

  add(piece: string): void {
    this.hasText ||= piece.trim() !== "";
    for (const character of piece) {
      if (this.isEscaped) this.isEscaped = false;
      else if (character === '"') this.inString = !this.inString;
      else if (this.inString) this.isEscaped = character === "\\";
      else if (character === "{" || character === "[") this.depth++;
      else if (character === "}" || character === "]") this.depth--;
    }
  }

  get isClosed(): boolean {
    return this.hasText && this.depth <= 0 && !this.inString;
  }
}

interface JoinedPieces {
  /** Its index in what we send, which is the one it came with unless that is missing or taken. */
  key: number;
  id: string | undefined;
  tool: string | undefined;
  text: string;
  nesting: Nesting;
  /** A piece with a name and no arguments that came after this call had closed. It opens a call only if arguments follow. */
  nextHead?: Piece | undefined;
}

interface Piece {
  id: string | undefined;
  tool: string | undefined;
  text: string;
}

/** Some gateways follow whole arguments with `{}`, or with the same arguments again. */
function isPadding(call: JoinedPieces, text: string): boolean {
  return call.nesting.isClosed && (text.trim() === "{}" || (text.startsWith("{") && text === call.text));
}

/** Some gateways give all calls one index, or none. Others give each piece of one call a new id and the name again. */
function opensAnother(call: JoinedPieces, { id, tool, text }: Piece, hasIndex: boolean): boolean {
  const hasNewId = id !== undefined && call.id !== undefined && id !== call.id;
  if (tool !== undefined && call.tool !== undefined && tool !== call.tool) return hasNewId || call.nesting.isClosed;
  if (hasNewId && tool !== undefined && !hasIndex) return true;
  if (!call.nesting.isClosed || text.trim() === "" || isPadding(call, text)) return false;
  if (call.nextHead !== undefined || (hasNewId && tool !== undefined)) return true;
  return tool !== undefined && text.trimStart().startsWith("{") && call.text !== "{}";
}

/** `arguments` should be JSON text, but some servers send the object. */
export function argumentsOf(piece: unknown): Pick<CallPart, "arguments" | "irregular" | "opaque"> {
  if (!isRecord(piece) || isRecord(piece.custom)) return { arguments: "", opaque: true };
  const sent = dig(piece, "function", "arguments") ?? "";
  return typeof sent === "string" ? { arguments: sent } : { arguments: JSON.stringify(sent), irregular: true };
}

/** Tells which call each `tool_calls` piece of one chat choice belongs to. */
export class ChatCalls {
  private readonly byIndex = new Map<number, JoinedPieces>();
  private readonly byId = new Map<string, JoinedPieces>();
  private readonly keys = new Set<BlockKey>();
  private nextKey = 0;
  private last: JoinedPieces | undefined;

  read(raw: unknown): CallPart {
    const { arguments: text, irregular, opaque } = argumentsOf(raw);
    const piece = { id: textOf(dig(raw, "id")), tool: textOf(dig(raw, "function", "name")), text };
    const index = dig(raw, "index");
    const hasIndex = typeof index === "number";
    const known = hasIndex ? this.byIndex.get(index) : (this.byId.get(piece.id ?? "") ?? this.last);
    const continues = known !== undefined && !opensAnother(known, piece, hasIndex);
    const call = continues ? known : this.open(piece, hasIndex ? index : undefined, known);
    this.last = call;

    const hasOtherId = continues && piece.id !== undefined && piece.id !== call.id;
    const namedLate = continues && piece.tool !== undefined && call.tool === undefined;
    const mayBeHead = piece.tool !== undefined && text === "" && (hasOtherId || piece.id === undefined);
    if (mayBeHead && call.nesting.isClosed) call.nextHead = piece;
    const kept = isPadding(call, text) ? "" : text;
    call.id ??= piece.id;
    call.tool ??= piece.tool;
    call.text += kept;
    call.nesting.add(kept);
    const isOdd = irregular || call.key !== index || hasOtherId || namedLate || kept !== text;
    return { kind: "call", key: call.key, id: call.id, tool: call.tool, arguments: kept, irregular: isOdd, opaque };
  }

  private open({ id, tool }: Piece, index: number | undefined, before: JoinedPieces | undefined): JoinedPieces {
    const key = index === undefined || this.keys.has(index) ? this.nextKey : index;
    const call = { key, id: before?.nextHead?.id ?? id, tool: tool ?? before?.tool, text: "", nesting: new Nesting() };
    this.keys.add(key);
    this.nextKey = Math.max(this.nextKey, key + 1);
    if (index !== undefined) this.byIndex.set(index, call);
    if (call.id !== undefined) this.byId.set(call.id, call);
    return call;
  }
}
