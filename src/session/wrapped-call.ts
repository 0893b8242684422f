// Some hosts do not list every tool. The model reaches the others through a wrapper tool, such as `tool_call`, whose
// arguments hold the real call.

import type { Call } from "../engine/types.ts";
import { itemSources, sourceAt } from "../util/json-source.ts";
import { dig, isRecord, listOf, textOf, tryParse } from "../util/values.ts";
import type { CheckedDecision } from "./checker.ts";
import { rulesOf } from "./modes.ts";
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

/** The call inside `{name, arguments}`, or those inside `{calls: [...]}`. None if the wrapper has any other shape. */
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

/** Handles a host's wrapper tool in one turn. `decide` is how the session decides about an ordinary call. */
export class Wrapper {
  constructor(
    private readonly wrapper: HostTools["wrapper"],
    private readonly turn: Turn,
    private readonly decide: (call: Call) => Promise<CheckedDecision>,
  ) {}

  /** A well-formed wrapper is not checked itself unless it may be cut off, so that the call is counted only once. */
  async decideAbout(call: Call): Promise<CheckedDecision> {
    const isWellFormed = !call.cutOff && call.tool === this.tool?.name && unwrap(call.arguments).length > 0;
    // The other fields of this decision are filled in from the decision about the call inside.
    const passed = { action: "passed", tool: call.tool, arguments: call.arguments } as CheckedDecision;
    return this.goOnFrom(isWellFormed ? passed : await this.decide(call));
  }

  /** After a decision about a wrapper, decides about the calls inside it. Wraps a bare call if the host needs that. */
  async goOnFrom(outer: CheckedDecision): Promise<CheckedDecision> {
    const { tool } = this;
    if (!tool || outer.action === "blocked") return outer;
    if (outer.tool === tool.name) return this.decideInside(outer);
    const mustWrap = this.wrapper?.isRequired && this.mayRewrite && named(this.turn.tools.unlisted, outer.tool);
    if (!mustWrap || !isRecord(tryParse(outer.arguments))) return outer;
    const asList = dig(tool.schema, "properties", "calls") !== undefined;
    return { ...outer, action: "rewritten", tool: tool.name, arguments: wrap([outer], asList) };
  }

  private get tool(): OfferedTool | undefined {
    return this.wrapper && named(this.turn.tools.offered, this.wrapper.tool);
  }

  private get mayRewrite(): boolean {
    return rulesOf(this.turn.settings).repairs !== "none";
  }

  /** The calls of a list run together or not at all. Their one result is followed as that of the last. */
  private async decideInside(outer: CheckedDecision): Promise<CheckedDecision> {
    const inner: CheckedDecision[] = [];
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
    if (inner.length === 1 && this.mayRewrite && named(this.turn.tools.offered, last.tool))
      return { ...said, action: "rewritten" };
    if (inner.every(({ action }) => action === "passed")) return { ...said, ...wrapped, action: outer.action };
    return { ...said, action: "rewritten", tool: outer.tool, arguments: wrap(inner, isList(outer.arguments)) };
  }
}
