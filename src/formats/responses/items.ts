// The tools and items of OpenAI's Responses API, which its requests, events and replies all use.

import type { CallWithId } from "../../engine/types.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, isRecord, listOf, textOf } from "../../util/values.ts";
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
    ? ["ctc", { type: "custom_tool_call", input: call.arguments }]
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
