// Runs the rules on a call's arguments, stage by stage. rule.ts describes the stages.
import { canonicalText, dig, getOrInsert, typeOf } from "../../util/values.ts";
import { Refusal, refuse, tick } from "../errors.ts";
import { findMarker } from "../families/markers.ts";
import { buildTree, tokenize } from "../json/parse.ts";
import type { ArrayNode, JsonNode, Member, ObjectNode } from "../json/tree.ts";
import { arrayNode, childPointer, objectNode, print } from "../json/tree.ts";
import { describeSchema, describeTypes, describeValue } from "../notes/describe.ts";
import type { Subschemas } from "../schema/subschema.ts";
import { findUnknownKeys } from "../schema/unknown-keys.ts";
import type { Change } from "../types.ts";
import { rulesAt } from "./index.ts";
import type { ObjectRule, Rewrite, RuleContext, Site, ValueRule } from "./rule.ts";
import { describeLeak } from "./template-markers.ts";

/** One repair can uncover another, such as an envelope whose keys carried tags. */
const MAX_PASSES = 4;
const MIXED_ESCAPES =
  "several fields are strings that hold JSON, and they escape backslashes in different ways. Send the JSON itself";

export const unchanged = (node: JsonNode): Rewrite => ({ node, changes: [] });

/** Reads the arguments into a tree. `sent` is the parsed `text`; if there is none, the text rules have to read it. */
export function readArguments(text: string, sent: unknown, context: RuleContext): Rewrite {
  if (sent !== undefined) return unchanged(buildTree(tokenize(text)));
  const { markerFamilies, disabledRules } = context.policy;
  try {
    for (const rule of rulesAt("text", context.policy)) {
      const rewrite = rule.read(text, context);
      if (rewrite) return rewrite;
    }
    return refuse("syntax", "the text is not valid JSON");
  } catch (error) {
    // A leaked tag may be what broke the JSON, so the model is told of it too.
    const leaked = !disabledRules.has("template-markers") && findMarker(text, markerFamilies) >= 0;
    if (!(error instanceof Refusal) || !leaked || error.findings[0]?.kind === "marker") throw error;
    throw new Refusal([...error.findings, { kind: "marker", path: "", detail: describeLeak(text, markerFamilies) }]);
  }
}

/** Whether arguments are valid, and have no undeclared field, nor a blank one that the host's table forbids. */
export function fitsSchemaExactly(value: unknown, { view, policy: { builtIn = {} } }: RuleContext): boolean {
  if (!view.validators.at("")(value)) return false;
  const neverBlank = [...(builtIn.blanks ?? []), ...Object.keys(builtIn.labels ?? {})];
  return neverBlank.every((field) => dig(value, field) !== "") && findUnknownKeys(view, value).length === 0;
}

/** Applies the rules until nothing changes. The result need not be valid. */
export function applyRules(start: Rewrite, context: RuleContext): Rewrite {
  const { view, policy } = context;
  const root: Site = { path: "", name: "", role: "root", schemas: view.root };
  const repairBySchema = (node: JsonNode): Rewrite | undefined =>
    fitsSchemaExactly(node.value, context) ? undefined : new SchemaRepairer(context).repair(node, root);
  const steps = [...rulesAt("before", policy), { apply: repairBySchema }, ...rulesAt("after", policy)];
  let { node, changes } = start;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const before = changes.length;
    for (const step of steps) {
      const rewrite = step.apply(node, context);
      if (rewrite) [node, changes] = [rewrite.node, changes.concat(rewrite.changes)];
    }
    if (context.escapeStyles.size > 1) refuse("type", MIXED_ESCAPES);
    if (changes.length === before) return { node, changes };
  }
  return refuse("syntax", "the arguments are wrapped too many times over. Send one plain JSON object");
}

/** Walks a call along its schema and applies the object and value rules where it fails. */
class SchemaRepairer {
  private readonly objectRules: ObjectRule[];
  private readonly valueRules: ValueRule[];
  private readonly enumRules: ValueRule[];
  /**
   * Each branch of a union visits the same children, so without this cache a recursive schema takes exponential time.
   */
  private readonly visited = new Map<JsonNode, Map<string, Rewrite>>();

  constructor(private readonly context: RuleContext) {
    this.objectRules = rulesAt("object", context.policy);
    this.valueRules = rulesAt("value", context.policy);
    this.enumRules = rulesAt("enum", context.policy);
  }

  repair(node: JsonNode, site: Site): Rewrite {
    tick();
    if (!this.context.view.takes(site.schemas, typeOf(node.value)))
      return site.role === "root" ? unchanged(node) : this.coerce(node, site, this.valueRules);
    if (this.isOutsideEnum(node, site.schemas)) return this.coerce(node, site, this.enumRules);
    if (node.kind === "scalar" || site.schemas.length === 0) return unchanged(node);
    const key = JSON.stringify([site.path, site.schemas.map((subschema) => subschema.pointer)]);
    const rewrites = getOrInsert(this.visited, node, () => new Map<string, Rewrite>());
    return getOrInsert(rewrites, key, () => this.repairContainer(node, site, site.schemas));
  }

  /** The valid rewrite, `"several"` if there are valid ones that differ, or `undefined` if none is valid. */
  private choose(rewrites: Rewrite[], schemas: Subschemas): Rewrite | "several" | undefined {
    const valid = rewrites.filter((rewrite) => this.context.view.accepts(schemas, rewrite.node.value));
    const differ = valid.length > 1 && new Set(valid.map(({ node }) => canonicalText(node.value))).size > 1;
    return differ ? "several" : valid[0];
  }

  /** Whether a string is not among the members of its enum. */
  private isOutsideEnum({ value }: JsonNode, schemas: Subschemas): boolean {
    const { view } = this.context;
    return typeof value === "string" && view.listedValues(schemas).length > 0 && !view.accepts(schemas, value);
  }

  /** Asks the rules what a value that does not fit could be converted to, and takes that if there is no choice. */
  private coerce(node: JsonNode, site: Site, rules: readonly ValueRule[]): Rewrite {
    const { view } = this.context;
    const rewrites = rules.flatMap((rule) =>
      rule.coercions(node, site, this.context).map((coerced): Rewrite => {
        const inner = coerced.kind === "scalar" ? unchanged(coerced) : this.repair(coerced, site);
        const shown = describeValue(inner.node);
        const worthCopying = shown === print(inner.node) && view.accepts(site.schemas, inner.node.value);
        const advice = worthCopying ? `send ${shown}` : rule.advice;
        const takes = (rule.stage === "enum" ? describeSchema : describeTypes)(view, site.schemas);
        const detail = `sent ${describeValue(node)}; the schema takes ${takes}, so ${advice}`;
        return { node: inner.node, changes: [{ rule: rule.name, path: site.path, detail }, ...inner.changes] };
      }),
    );
    // If there is just one coercion, it is kept even if invalid, so that the message can name the fault inside it.
    const chosen = rewrites.length > 1 ? this.choose(rewrites, site.schemas) : rewrites[0];
    return typeof chosen === "object" ? chosen : unchanged(node);
  }

  /**
   * Repairs an object or list. At a union it tries each branch, and takes a repair only if no other branch gives a
   * different valid one.
   */
  private repairContainer(node: ArrayNode | ObjectNode, site: Site, schemas: Subschemas): Rewrite {
    const { view } = this.context;
    const parts = view.appliedParts(schemas, node.value);
    const union = view.undecidedUnion(parts);
    if (!union) {
      const rewrite = this.repairParts(node, site, parts);
      if (rewrite.changes.length === 0) return rewrite;
      // A repair may change which branch of an `if` applies. The object is then repaired afresh for the new branch.
      const settled = view.appliedParts(schemas, rewrite.node.value);
      return parts.every((part) => settled.includes(part)) ? rewrite : this.repairParts(node, site, settled);
    }

    const branches = union.filter((branch) => view.takes([branch], node.kind));
    const [first, ...others] = branches;
    if (first && others.length === 0) return this.repairContainer(node, site, [...schemas, first]);
    const fitting = branches.filter((branch) => view.accepts([branch], node.value));
    // A valid object may still hold a misspelt key. That can be told only if exactly one branch fits.
    if (view.accepts(schemas, node.value))
      return fitting.length === 1 ? this.repairContainer(node, site, [...schemas, ...fitting]) : unchanged(node);
    const chooseAmong = (candidates: Subschemas): Rewrite | "several" | undefined => {
      const rewrites = candidates.map((branch) => {
        const rewrite = this.repairContainer(node, site, [...schemas, branch]);
        return view.accepts([branch], rewrite.node.value) ? rewrite : unchanged(node);
      });
      return this.choose(rewrites, schemas);
    };
    // If a branch fits as sent, the fault lies outside the union, so the other branches are tried only if those fail.
    const chosen = chooseAmong(fitting) ?? chooseAmong(branches);
    return typeof chosen === "object" ? chosen : unchanged(node);
  }

  private repairParts(node: ArrayNode | ObjectNode, site: Site, parts: Subschemas): Rewrite {
    return node.kind === "array" ? this.repairItems(node, site, parts) : this.repairObject(node, site, parts);
  }

  private repairItems(node: ArrayNode, { path, name }: Site, parts: Subschemas): Rewrite {
    const { view } = this.context;
    const rewrites = node.items.map((item, index) =>
      this.repair(item, { path: childPointer(path, index), name, role: "item", schemas: view.item(parts, index) }),
    );
    const changes = rewrites.flatMap((rewrite) => rewrite.changes);
    return changes.length > 0 ? { node: arrayNode(rewrites.map((rewrite) => rewrite.node)), changes } : unchanged(node);
  }

  private repairObject(node: ObjectNode, site: Site, parts: Subschemas): Rewrite {
    const { view } = this.context;
    const changes: Change[][] = [];
    const applyObjectRules = (object: ObjectNode): ObjectNode =>
      this.objectRules.reduce((current, rule) => {
        const rewrite = rule.apply(current, { ...site, parts }, this.context);
        if (rewrite) changes.push(rewrite.changes);
        return rewrite?.node ?? current;
      }, object);

    const isOptional = view.optionalIn(parts, node.value);
    const members = applyObjectRules(node).members.map(([name, child]): Member => {
      const role = isOptional(name) ? "optional" : "field";
      const path = childPointer(site.path, name);
      const rewrite = this.repair(child, { path, name, role, schemas: view.property(parts, name) });
      if (rewrite.changes.length > 0) changes.push(rewrite.changes);
      return [name, rewrite.node];
    });
    if (changes.length === 0) return unchanged(node);
    // The object rules run again, because a member such as "None" may have become a null to drop.
    return { node: applyObjectRules(objectNode(members)), changes: changes.flat() };
  }
}
