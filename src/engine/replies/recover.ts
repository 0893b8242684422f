// Turns calls that were read from text into JSON arguments, then checks and repairs them like real calls.
import { isRecord, own, tryParse, typeOf } from "../../util/values.ts";
import { checkCall } from "../check-call.ts";
import { checkDepth, Refusal, refuse, refuseDuplicate, Uncheckable, withinLimits } from "../errors.ts";
import type { Field, ParsedCall, Value } from "../families/family.ts";
import { PYTHON_LITERALS, parseStrict } from "../json/parse.ts";
import { arrayNode, type JsonNode, objectNode, print, soleMember, stringNode } from "../json/tree.ts";
import { faultsIn } from "../notes/wording.ts";
import { toolsNamedBy } from "../rules/tool-name.ts";
import { declares, type Subschemas } from "../schema/subschema.ts";
import { SchemaView } from "../schema/view.ts";
import { ANYTHING, type ToolRegistry, type Validators } from "../tools.ts";
import type { Call, Repair } from "../types.ts";

/** A call that came as text and may run, with the repairs that it needed. */
export interface RecoveredCall extends Call {
  repairs: Repair[];
}

interface TypedArguments {
  text: string;
  /**
   * Undeclared keys whose value was left as text, though it could be JSON. The call is recovered only if a rule then
   * renames or drops them.
   */
  doubtful: string[];
}

function readJson(text: string): JsonNode | undefined {
  return parseStrict(own(PYTHON_LITERALS, text.trim()) ?? text);
}

function refuseUntyped(): never {
  refuse("type", "it does not show whether one of its values is text");
}

/** Most templates write a string bare and any other value as JSON, so only the schema tells `20` from `"20"`. */
function typeArguments(fields: readonly Field[], validators: Validators | undefined): TypedArguments {
  const view = new SchemaView(validators ?? ANYTHING);
  const doubtful: string[] = [];

  const typeText = (text: string, schemas: Subschemas, onUnknownType: () => void): JsonNode => {
    const takesOnlyText =
      schemas.length > 0 && schemas.every((subschema) => view.types([subschema]).join() === "string");
    const json = takesOnlyText ? undefined : readJson(text);
    if (!json || typeof json.value === "string" || !view.anyTakes(schemas, typeOf(json.value))) return stringNode(text);
    if (schemas.length === 0) onUnknownType();
    else if (!view.anyAccepts(schemas, text)) return json;
    else if (view.anyAccepts(schemas, json.value)) refuseUntyped();
    return stringNode(text);
  };

  const typeElements = (elements: readonly Field[], schemas: Subschemas, depth: number): JsonNode => {
    if (elements.length === 0 && view.anyTakes(schemas, "string")) return stringNode("");
    const parts = view.possibleParts(schemas);
    const isList =
      view.anyTakes(schemas, "array") && elements.every(([key]) => key === "item") && !declares(parts, "item");
    const typeItem = ([, item]: Field, index: number): JsonNode =>
      typeValue(item, view.item(parts, index), depth + 1, refuseUntyped);
    if (isList) return arrayNode(elements.map(typeItem));
    return elements.length > 0 || view.anyTakes(schemas, "object")
      ? typeObject(elements, parts, depth)
      : stringNode("");
  };

  const typeValue = (value: Value, all: Subschemas, depth: number, onUnknownType: () => void): JsonNode => {
    checkDepth(depth);
    const schemas = all.filter((subschema) => !subschema.forbidden);
    if (value.kind === "elements") return typeElements(value.fields, schemas, depth);
    if (value.kind === "untyped") return typeText(value.text, schemas, onUnknownType);
    return (value.kind === "json" && readJson(value.text)) || stringNode(value.text);
  };

  const typeObject = (members: readonly Field[], parts: Subschemas, depth: number): JsonNode => {
    const typed = new Map<string, JsonNode>();
    for (const [key, value] of members) {
      if (typed.has(key)) refuseDuplicate(key);
      const onUnknownType = depth === 0 ? () => void doubtful.push(key) : refuseUntyped;
      typed.set(key, typeValue(value, view.property(parts, key), depth + 1, onUnknownType));
    }
    return objectNode([...typed]);
  };

  return { text: print(typeObject(fields, view.possibleParts(view.root), 0)), doubtful };
}

/** Why a call may not run. `fault` is text for the model, if there is more to tell it than to send a real call. */
export interface Unrecoverable {
  tool?: string | undefined;
  fault?: string | undefined;
}

const RECOVERY: Repair = { rule: "leaked-call", path: "" };

/** The tool that a name stands for, if there is exactly one. */
export function soleTool(name: string | undefined, registry: ToolRegistry): string | undefined {
  const tools = name === undefined ? [] : toolsNamedBy(name, registry.offered ?? registry.known ?? [], registry);
  return tools.length === 1 ? tools[0] : undefined;
}

/** A free-form tool's input: a raw body, or the one string that the model wrapped it in. */
function freeFormInput({ arguments: written, isRaw }: ParsedCall): unknown {
  if (typeof written !== "string") {
    const value = written.length === 1 ? written[0]?.[1] : undefined;
    return value?.kind === "text" || value?.kind === "untyped" ? value.text : undefined;
  }
  const node = parseStrict(written);
  if (node) return soleMember(node)?.[1].value;
  return isRaw ? written : undefined;
}

function recoverFreeForm(call: ParsedCall, tool: string, registry: ToolRegistry): RecoveredCall | Unrecoverable {
  const input = freeFormInput(call);
  if (call.tool !== tool && registry.policyOf(tool).disabledRules.has("tool-name")) return { tool };
  if (typeof input !== "string" || input.trim() === "")
    return { tool, fault: `${tool} takes one plain text, with no fields.` };
  return { tool, arguments: input, freeForm: true, repairs: [RECOVERY] };
}

function recover(call: ParsedCall, registry: ToolRegistry): RecoveredCall | Unrecoverable {
  const tool = soleTool(call.tool, registry);
  if (tool !== undefined && registry.isFreeForm?.(tool)) return recoverFreeForm(call, tool, registry);
  const { text, doubtful } =
    typeof call.arguments === "string"
      ? { text: call.arguments, doubtful: [] }
      : typeArguments(call.arguments, tool === undefined ? undefined : registry.validatorsOf(tool));
  const outcome = checkCall({ tool: call.tool, arguments: text }, registry);
  const value = tryParse(outcome.arguments);
  const isFaulty =
    outcome.status === "rejected" ||
    (outcome.status === "unchecked" && outcome.note !== undefined) ||
    outcome.warnings?.some(({ dryRun }) => dryRun);
  if (isFaulty) return { tool, fault: outcome.note && faultsIn(outcome.note) };
  const isInDoubt = !isRecord(value) || doubtful.some((key) => Object.hasOwn(value, key));
  if (tool === undefined || outcome.reason !== undefined || isInDoubt) return { tool };
  return { tool, arguments: outcome.arguments, repairs: [RECOVERY, ...outcome.repairs] };
}

/** Turns a block's calls into ones that may run: all of them, or none. */
export function recoverAll(written: readonly ParsedCall[], registry: ToolRegistry): RecoveredCall[] | Unrecoverable {
  const calls: RecoveredCall[] = [];
  for (const each of written) {
    try {
      const call = withinLimits(() => recover(each, registry));
      if (!("arguments" in call)) return call;
      calls.push(call);
    } catch (error) {
      if (error instanceof Refusal || error instanceof Uncheckable) return { tool: soleTool(each.tool, registry) };
      throw error;
    }
  }
  return calls;
}
