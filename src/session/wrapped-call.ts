// Some hosts do not list every tool, and have the model reach the others through one that wraps their calls.

import type { Call } from "../engine/types.ts";
import { itemSources, sourceAt } from "../util/json-source.ts";
import { dig, isRecord, listOf, textOf, tryParse } from "../util/values.ts";
import type { CallDecision } from "./decision.ts";
import { joinNotes } from "./notes.ts";
import type { HostTools, OfferedTool, Turn } from "./turn.ts";

function callIn(text: string): Call | undefined {
  const entry = tryParse(text);
  const tool = textOf(dig(entry, "name"));
  if (!tool || Object.keys(entry as object).length !== 2 || !isRecord(dig(entry, "arguments"))) return undefined;
  return { tool, arguments: sourceAt(text, "arguments") as string };
}

function isList(text: string): boolean {
  const fields = tryParse(text);
  return listOf(dig(fields, "calls")).length > 0 && Object.keys(fields as object).length === 1;
}

/** The call inside `{name, arguments}`, or those inside `{calls: [...]}`. None unless the wrapper is in order. */
function unwrap(text: string): Call[] {
  const calls = (isList(text) ? itemSources(text, "calls") : [text]).map(callIn);
  return calls.every((call) => call !== undefined) ? calls : [];
}

function wrap(calls: readonly Call[], asList: boolean): string {
  const entries = calls.map((call) => `{"name":${JSON.stringify(call.tool)},"arguments":${call.arguments}}`).join();
  return asList ? `{"calls":[${entries}]}` : entries;
}

const named = (tools: readonly OfferedTool[] | undefined, tool: string): OfferedTool | undefined =>
  tools?.find(({ name }) => name === tool);

/** A host's wrapper in one turn. `decide` is the session's way with a plain call. */
export class Wrapper<Decided extends CallDecision> {
  constructor(
    private readonly host: HostTools | undefined,
    private readonly turn: Turn,
    private readonly decide: (call: Call) => Promise<Decided>,
  ) {}

  /** A wrapper that is in order is not checked itself, so that the call is counted once, unless it may be cut off. */
  async decideAbout(call: Call): Promise<Decided> {
    const isInOrder = !call.cutOff && call.tool === this.tool?.name && unwrap(call.arguments).length > 0;
    // What this lacks of a decision comes from that on the call inside.
    const passed = { action: "passed", tool: call.tool, arguments: call.arguments } as Decided;
    return this.goOnFrom(isInOrder ? passed : await this.decide(call));
  }

  /** Goes on from the decision about a wrapper to the calls inside it, and from one about a bare call to its wrapper. */
  async goOnFrom(outer: Decided): Promise<Decided> {
    const { tool } = this;
    if (!tool || outer.action === "blocked") return outer;
    if (outer.tool === tool.name) return this.decideInside(outer);
    const mustWrap = this.host?.wrapsUnlisted && this.mayRewrite && named(this.turn.unlistedTools, outer.tool);
    if (!mustWrap || !isRecord(tryParse(outer.arguments))) return outer;
    const asList = dig(tool.schema, "properties", "calls") !== undefined;
    return { ...outer, action: "rewritten", tool: tool.name, arguments: wrap([outer], asList) };
  }

  private get tool(): OfferedTool | undefined {
    const name = this.host?.wrapperTool;
    return name ? named(this.turn.tools, name) : undefined;
  }

  private get mayRewrite(): boolean {
    return this.turn.settings.mode === "assist" || this.turn.settings.mode === "rewrite";
  }

  /** The calls of a list run together or not at all. Their one result is followed as that of the last. */
  private async decideInside(outer: Decided): Promise<Decided> {
    const inner: Decided[] = [];
    for (const call of unwrap(outer.arguments))
      if (inner.at(-1)?.action !== "blocked") inner.push(await this.decide(call));
    const last = inner.at(-1);
    if (!last) return outer;
    const wrapped = { tool: outer.tool, arguments: outer.arguments };
    if (last.action === "blocked") return { ...last, ...wrapped };
    const all = [outer, ...inner];
    const notice = all.findLast((each) => each.notice)?.notice;
    const said = { ...last, note: joinNotes(...all.map(({ note }) => note)), notice };
    // The host refuses a wrapped call of a tool that the request lists.
    if (inner.length === 1 && this.mayRewrite && named(this.turn.tools, last.tool))
      return { ...said, action: "rewritten" };
    if (inner.every(({ action }) => action === "passed")) return { ...said, ...wrapped, action: outer.action };
    return { ...said, action: "rewritten", tool: outer.tool, arguments: wrap(inner, isList(outer.arguments)) };
  }
}
