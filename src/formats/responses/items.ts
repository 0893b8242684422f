// The tools and items of OpenAI's Responses API: how they are named, built and recognised from event to event.

import type { CallWithId } from "../../engine/types.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
import type { Feedback } from "../format.ts";
import type { EventData } from "../json.ts";

/** How an item of the Responses API names its tool. */
interface Address {
  name: string;
  namespace: string | undefined;
}

/** Where a call with no namespace belongs. */
const DEFAULT_NAMESPACE = "functions";

function joinedName({ name, namespace = DEFAULT_NAMESPACE }: Address): string {
  return namespace === DEFAULT_NAMESPACE ? name : `${namespace.replace(/__$/, "")}__${name}`;
}

function addressIn(item: unknown, namespace = textOf(dig(item, "namespace"))): Address {
  return { name: textOf(dig(item, "name")) ?? "", namespace };
}

/** The tools of one Responses request. Each has one name here: `record` in `mcp__demo` is `mcp__demo__record`. */
export class ResponsesTools {
  readonly offered: OfferedTool[] = [];
  private readonly addresses = new Map<string, Address>();

  constructor(request: unknown) {
    // `tool_search_output` and `additional_tools` items bring more tools.
    const items = listOf(dig(request, "input")).filter((item) => dig(item, "type") !== "mcp_list_tools");
    for (const tool of [request, ...items].flatMap((holder) => listOf(dig(holder, "tools")))) {
      if (dig(tool, "type") !== "namespace") this.add(tool);
      else for (const member of listOf(dig(tool, "tools"))) this.add(member, textOf(dig(tool, "name")));
    }
  }

  private add(tool: unknown, namespace?: string): void {
    const address = addressIn(tool, namespace);
    const name = joinedName(address);
    // Of two tools whose names join alike, the second is still called by its own address, and so is left alone.
    if (address.name === "" || this.addresses.has(name)) return;
    this.addresses.set(name, address);
    const schema = dig(tool, "parameters") ?? undefined;
    this.offered.push(dig(tool, "type") === "custom" ? { name, freeForm: true } : { name, schema });
  }

  /** The tools that an entry of `tool_choice` stands for. */
  namesIn(choice: unknown): string[] {
    const { name, namespace } = addressIn(choice);
    const isMeant = (each: Address): boolean =>
      dig(choice, "type") === "namespace"
        ? each.namespace === name
        : each.name === name && (namespace === undefined || each.namespace === namespace);
    return [...this.addresses].flatMap(([joined, each]) => (isMeant(each) ? joined : []));
  }

  /**
   * The name of the tool that an item calls. Hosts refuse a joined name such as `mcp__demo__record` that comes without
   * its namespace. It is returned as `functions.NAME`, so that the engine sees a wrong name and corrects it.
   */
  nameOf(item: unknown): string {
    const sent = addressIn(item);
    const name = joinedName(sent);
    const offered = this.addresses.get(name);
    return offered && offered.name !== name && sent.name === name ? `${DEFAULT_NAMESPACE}.${name}` : name;
  }

  isFreeForm(tool: string): boolean {
    return this.offered.some(({ name, freeForm }) => name === tool && freeForm);
  }

  addressOf(tool: string): Address {
    const name = tool.startsWith(`${DEFAULT_NAMESPACE}.`) ? tool.slice(DEFAULT_NAMESPACE.length + 1) : tool;
    return this.addresses.get(tool) ?? { name, namespace: undefined };
  }
}

/** A call that the client is to run, and not the provider. */
export function isClientCall(item: unknown): boolean {
  if (!isRecord(item) || item.execution === "server") return false;
  return item.type === "function_call" || (String(item.type).endsWith("_call") && "call_id" in item);
}

/** Marks the id of an item that we made up. It follows the prefix of the item's type, as in `fc_tool_repair_…`. */
export const OUR_ITEM_MARK = "tool_repair_";

export function callItem(sent: EventData, call: CallWithId, tools: ResponsesTools): EventData {
  // A name that stays keeps its own spelling of the namespace.
  const address = tools.nameOf(sent) === call.tool ? {} : tools.addressOf(call.tool);
  const [prefix, fields] = call.freeForm
    ? ["ctc", { type: "custom_tool_call", input: call.arguments, arguments: undefined }]
    : ["fc", { type: "function_call", arguments: call.arguments }];
  return {
    id: `${prefix}_${OUR_ITEM_MARK}${call.id}`,
    ...sent,
    ...address,
    ...fields,
    call_id: call.id,
    status: "completed",
  };
}

export function callEvents(item: EventData, index: unknown): EventData[] {
  const place = { item_id: item.id, output_index: index };
  const field = item.type === "custom_tool_call" ? "input" : "arguments";
  const type = `response.${item.type}_${field}`;
  return [
    { type: "response.output_item.added", output_index: index, item: { ...item, [field]: "", status: "in_progress" } },
    { type: `${type}.delta`, ...place, delta: item[field] },
    { type: `${type}.done`, ...place, name: item.name, [field]: item[field] },
    { type: "response.output_item.done", output_index: index, item },
  ];
}

export function userItem(content: unknown): EventData {
  const parts = typeof content === "string" ? [{ type: "input_text", text: content }] : content;
  return { type: "message", role: "user", content: parts };
}

export const isOurItemId = (id: unknown): boolean => String(id).includes(`_${OUR_ITEM_MARK}`);

/** The result of a call that did not run. */
export function outputItem({ type, call_id }: EventData, text: string): EventData {
  const failure = { stdout: "", stderr: text, outcome: { type: "exit", exit_code: 1 } };
  const output = type === "shell_call" ? [failure] : text;
  if (type === "tool_search_call") return { type: "tool_search_output", call_id, execution: "client", tools: [] };
  return { type: `${type}_output`, call_id, output, ...(type === "apply_patch_call" && { status: "failed" }) };
}

/** A provider that has stored a reply expects a result for each copy that we left out of it. */
export function outputsOfCopies({ droppedCalls }: Feedback): EventData[] {
  return [...droppedCalls].map(([id, note]) => outputItem({ type: "function_call", call_id: id }, note));
}

/** One way to recognise an item, or `undefined` where the server left out a field that it needs. */
type Identifier = string | undefined;

function identifier(...fields: unknown[]): Identifier {
  return fields.some((field) => field === undefined || field === null || field === "") ? undefined : fields.join("\n");
}

/** The most reliable comes first. The last one fits any item of the same type, and so pairs items in their order. */
function identifiersOf({ type, id, call_id: callId, name, arguments: text }: EventData, index: unknown): Identifier[] {
  const identifiers = [
    identifier(id, callId, index),
    identifier(id, callId),
    identifier(callId, index),
    identifier(callId),
    identifier(id, index),
  ];
  return [...identifiers, identifier(id), identifier(name, textOf(text)), identifier(index), "any"].map((each, rank) =>
    identifier(type, rank, each),
  );
}

/** A piece names its item by the item's id or, on llama.cpp, by its call id. */
function pieceIdentifiersOf(type: unknown, id: unknown, index: unknown): Identifier[] {
  return [
    identifier(type, "both", id, index),
    identifier(type, "id", id),
    identifier(type, "index", index),
    identifier(type),
  ];
}

/** Items that a later event has yet to mention. Each can be taken once. */
class PendingItems {
  readonly keys = new Set<number>();
  private readonly byIdentifier = new Map<Identifier, Set<number>>();

  add(key: number, identifiers: readonly Identifier[]): void {
    this.keys.add(key);
    for (const each of identifiers)
      if (each) this.byIdentifier.set(each, (this.byIdentifier.get(each) ?? new Set<number>()).add(key));
  }

  /** Matches all items by their most reliable identifier first, so that a weak match cannot take another item's key. */
  take(items: readonly Identifier[][]): (number | undefined)[] {
    const found: (number | undefined)[] = items.map(() => undefined);
    for (const rank of items[0]?.keys() ?? [])
      for (const [at, identifiers] of items.entries()) found[at] ??= this.takeFirst(identifiers[rank]);
    return found;
  }

  private takeFirst(wanted: Identifier): number | undefined {
    const candidates = this.byIdentifier.get(wanted) ?? new Set<number>();
    for (const key of candidates) {
      candidates.delete(key);
      if (this.keys.delete(key)) return key;
    }
    return undefined;
  }
}

/**
 * Gives each item of one response a key that is the same in all its events. Servers leave out or change ids and indexes
 * between events, and a call that is mistaken for a second one runs twice. So an item counts as new only if no earlier
 * item of its type is left to match it.
 */
export class ItemKeys {
  /** The next free `output_index`. */
  count = 0;
  private readonly awaitingDone = new PendingItems();
  private readonly awaitingList = new PendingItems();
  private readonly latestByPiece = new Map<Identifier, number>();

  added(item: EventData, index: unknown): number {
    const key = this.remember(this.newKey(index), item, index);
    this.awaitingDone.add(key, identifiersOf(item, index));
    return key;
  }

  done(item: EventData, index: unknown): number {
    const [key = this.newKey(index)] = this.awaitingDone.take([identifiersOf(item, index)]);
    return this.remember(key, item, index);
  }

  listed(items: readonly EventData[]): number[] {
    return this.awaitingList.take(items.map(identifiersOf)).map((key, index) => key ?? this.newKey(index));
  }

  /** The latest item of this type that an event's `item_id` and `output_index` can mean. */
  find(type: unknown, { item_id: id, output_index: index }: EventData): number | undefined {
    return pieceIdentifiersOf(type, id, index)
      .map((each) => this.latestByPiece.get(each))
      .find((key) => key !== undefined);
  }

  /** The same, for an item that is not done yet. */
  findOpen(type: string, piece: EventData): number | undefined {
    const key = this.find(type, piece);
    return key !== undefined && this.awaitingDone.keys.has(key) ? key : undefined;
  }

  private newKey(index: unknown): number {
    const key = this.count;
    this.count = Math.max(key, typeof index === "number" ? index : 0) + 1;
    return key;
  }

  private remember(key: number, item: EventData, index: unknown): number {
    this.awaitingList.add(key, identifiersOf(item, index));
    for (const each of [item.call_id, item.id].flatMap((id) => pieceIdentifiersOf(item.type, id, index)))
      if (each) this.latestByPiece.set(each, key);
    return key;
  }
}
