import type { OfferedTool } from "../../session/turn.ts";
import { dig, listOf, textOf } from "../../util/values.ts";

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
   * The name of the tool that an item calls. A host refuses a joined name that comes without its namespace, so that is
   * given as what it is, a name in the default namespace, for the engine to correct.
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
