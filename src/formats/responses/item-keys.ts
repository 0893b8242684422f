// A Responses stream tells of each item several times: when it is added, in pieces, when it is done, and in the list of
// the last event. Servers leave out or change ids and indexes between those, and a call that is taken for a second one
// runs twice. So an item counts as new only if no earlier item of its type is left for it to be.
import { textOf } from "../../util/values.ts";
import type { EventData } from "../json.ts";

/** One way to recognise an item, or `undefined` where the server left out a field that it needs. */
type Sign = string | undefined;

function sign(...fields: unknown[]): Sign {
  return fields.some((field) => field === undefined || field === null || field === "") ? undefined : fields.join("\n");
}

/** Surest first. The last one fits any item of the same type, and so pairs items in their order. */
function signsOf({ type, id, call_id: callId, name, arguments: text }: EventData, index: unknown): Sign[] {
  const signs = [sign(id, callId, index), sign(id, callId), sign(callId, index), sign(callId), sign(id, index)];
  return [...signs, sign(id), sign(name, textOf(text)), sign(index), "any"].map((each, rank) => sign(type, rank, each));
}

/** A piece names its item by the item's id or, on llama.cpp, by its call id. */
function pieceSignsOf(type: unknown, id: unknown, index: unknown): Sign[] {
  return [sign(type, "both", id, index), sign(type, "id", id), sign(type, "index", index), sign(type)];
}

/** Items that a later event has yet to mention. Each can be taken once. */
class Awaited {
  readonly keys = new Set<number>();
  private readonly bySign = new Map<Sign, Set<number>>();

  add(key: number, signs: readonly Sign[]): void {
    this.keys.add(key);
    for (const each of signs) if (each) this.bySign.set(each, (this.bySign.get(each) ?? new Set<number>()).add(key));
  }

  /** Pairs the items' surest signs first, so that a weak sign of one does not take what belongs to another. */
  take(items: readonly Sign[][]): (number | undefined)[] {
    const found: (number | undefined)[] = items.map(() => undefined);
    for (const rank of items[0]?.keys() ?? [])
      for (const [at, signs] of items.entries()) found[at] ??= this.takeFirst(signs[rank]);
    return found;
  }

  private takeFirst(wanted: Sign): number | undefined {
    const candidates = this.bySign.get(wanted) ?? new Set<number>();
    for (const key of candidates) {
      candidates.delete(key);
      if (this.keys.delete(key)) return key;
    }
    return undefined;
  }
}

/** Gives each item of one response a key, which is the same in every event that tells of it. */
export class ItemKeys {
  /** The next free `output_index`. */
  count = 0;
  private readonly undone = new Awaited();
  private readonly unlisted = new Awaited();
  private readonly latestByPiece = new Map<Sign, number>();

  added(item: EventData, index: unknown): number {
    const key = this.remember(this.newKey(index), item, index);
    this.undone.add(key, signsOf(item, index));
    return key;
  }

  done(item: EventData, index: unknown): number {
    const [key = this.newKey(index)] = this.undone.take([signsOf(item, index)]);
    return this.remember(key, item, index);
  }

  listed(items: readonly EventData[]): number[] {
    return this.unlisted.take(items.map(signsOf)).map((key, index) => key ?? this.newKey(index));
  }

  /** The latest item of this type that an event's `item_id` and `output_index` can mean. */
  find(type: unknown, { item_id: id, output_index: index }: EventData): number | undefined {
    return pieceSignsOf(type, id, index)
      .map((each) => this.latestByPiece.get(each))
      .find((key) => key !== undefined);
  }

  /** The same, for an item that is not done yet. */
  findOpen(type: string, piece: EventData): number | undefined {
    const key = this.find(type, piece);
    return key !== undefined && this.undone.keys.has(key) ? key : undefined;
  }

  private newKey(index: unknown): number {
    const key = this.count;
    this.count = Math.max(key, typeof index === "number" ? index : 0) + 1;
    return key;
  }

  private remember(key: number, item: EventData, index: unknown): number {
    this.unlisted.add(key, signsOf(item, index));
    for (const each of [item.call_id, item.id].flatMap((id) => pieceSignsOf(item.type, id, index)))
      if (each) this.latestByPiece.set(each, key);
    return key;
  }
}
