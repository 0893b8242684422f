import type { SentCall } from "../engine/check-call.ts";
import { sourceAt } from "../util/json-source.ts";
import { dig, isRecord, textOf, tryParse } from "../util/values.ts";
import type { CallDecision } from "./decision.ts";
import { joinNotes } from "./notes.ts";

/** The call inside `{name, arguments}`, if the wrapper is in order. */
function unwrap(text: string): SentCall | undefined {
  const wrapper = tryParse(text);
  const tool = textOf(dig(wrapper, "name"));
  if (!tool || Object.keys(wrapper as object).length !== 2 || !isRecord(dig(wrapper, "arguments"))) return undefined;
  return { tool, arguments: sourceAt(text, "arguments") as string };
}

export interface Wrapper<Decided extends CallDecision> {
  tool: string;
  /** The host refuses a wrapped call of a tool that the request lists. */
  mustUnwrap(tool: string): boolean;
  decide(call: SentCall): Promise<Decided>;
}

/** Goes on from the decision about a wrapper to the call inside it, which is the one that will run. */
export async function decideInside<Decided extends CallDecision>(
  outer: Decided,
  wrapper: Wrapper<Decided>,
): Promise<Decided> {
  const sent = outer.tool === wrapper.tool && outer.action !== "blocked" ? unwrap(outer.arguments) : undefined;
  if (!sent) return outer;
  const inner = await wrapper.decide(sent);
  const said = { ...inner, note: joinNotes(outer.note, inner.note), notice: inner.notice ?? outer.notice };
  if (inner.action !== "blocked" && wrapper.mustUnwrap(inner.tool)) return { ...said, action: "rewritten" };
  if (inner.action !== "rewritten") {
    const action = inner.action === "blocked" ? inner.action : outer.action;
    return { ...said, action, tool: outer.tool, arguments: outer.arguments };
  }
  return {
    ...said,
    tool: outer.tool,
    arguments: `{"name":${JSON.stringify(inner.tool)},"arguments":${inner.arguments}}`,
  };
}

/** A wrapper that is in order is not checked itself, so that the call is counted once. */
export async function decideWrapped<Decided extends CallDecision>(
  call: SentCall,
  wrapper: Wrapper<Decided>,
): Promise<Decided> {
  const isInOrder = call.tool === wrapper.tool && unwrap(call.arguments) !== undefined;
  // What this lacks of a decision comes from that on the call inside.
  const passed = { action: "passed", tool: call.tool, arguments: call.arguments } as Decided;
  return decideInside(isInOrder ? passed : await wrapper.decide(call), wrapper);
}
