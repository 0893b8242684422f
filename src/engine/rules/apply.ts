import { canonicalText, typeOf } from "../../util/values.ts";
import { tick } from "../errors.ts";
import {
  type ArrayNode,
  arrayNode,
  childPointer,
  type JsonNode,
  type Member,
  type ObjectNode,
  objectNode,
  print,
} from "../json/tree.ts";
import { describeSchema, describeTypes, describeValue } from "../notes/describe.ts";
import type { Subschemas } from "../schema/subschema.ts";
import { listedValues, optionalIn } from "../schema/view.ts";
import type { Change } from "../types.ts";
import { rulesAt } from "./index.ts";
import type { ObjectRule, Rewrite, RuleContext, Site, ValueRule } from "./rule.ts";

const unchanged = (node: JsonNode): Rewrite => ({ node, changes: [] });

/** Walks a call along its schema and applies the object and value rules where it fails. */
export class SchemaRepairer {
  private readonly objectRules: ObjectRule[];
  private readonly valueRules: ValueRule[];
  private readonly memberRules: ValueRule[];
  /**
   * Cached results. Each branch of a union visits the same children, which would take exponential time in a recursive
   * schema.
   */
  private readonly visited = new Map<JsonNode, Map<string, Rewrite>>();

  constructor(private readonly context: RuleContext) {
    this.objectRules = rulesAt("object", context.policy);
    this.valueRules = rulesAt("value", context.policy);
    this.memberRules = rulesAt("member", context.policy);
  }

  repair(node: JsonNode, site: Site): Rewrite {
    tick();
    if (!this.context.view.types(site.schemas).includes(typeOf(node.value))) {
      return site.role === "root" ? unchanged(node) : this.tryReadings(node, site, this.valueRules);
    }
    if (this.isOutsideEnum(node, site.schemas)) return this.tryReadings(node, site, this.memberRules);
    if (node.kind === "scalar" || site.schemas.length === 0) return unchanged(node);
    const key = JSON.stringify([site.path, site.schemas.map((subschema) => subschema.pointer)]);
    const rewrites = this.visited.get(node) ?? new Map<string, Rewrite>();
    const rewrite = rewrites.get(key) ?? this.repairContainer(node, site, site.schemas);
    this.visited.set(node, rewrites.set(key, rewrite));
    return rewrite;
  }

  /** The valid rewrite, `"several"` if there are valid ones that differ, or `undefined` if none is valid. */
  private choose(rewrites: Rewrite[], schemas: Subschemas): Rewrite | "several" | undefined {
    const valid = rewrites.filter((rewrite) => this.context.view.accepts(schemas, rewrite.node.value));
    return valid.length > 1 && new Set(valid.map((rewrite) => canonicalText(rewrite.node.value))).size > 1
      ? "several"
      : valid[0];
  }

  /** Whether a string is not among the members of its enum. */
  private isOutsideEnum({ value }: JsonNode, schemas: Subschemas): boolean {
    const { view } = this.context;
    return typeof value === "string" && listedValues(view, schemas).length > 0 && !view.accepts(schemas, value);
  }

  /** Asks the rules for other readings of a value that does not fit, and takes one if it has no valid alternative. */
  private tryReadings(node: JsonNode, site: Site, rules: readonly ValueRule[]): Rewrite {
    const { view } = this.context;
    const typedSite = { ...site, types: view.types(site.schemas) };
    const rewrites = rules.flatMap((rule) =>
      rule.readings(node, typedSite, this.context).map((reading): Rewrite => {
        const inner = reading.kind === "scalar" ? unchanged(reading) : this.repair(reading, site);
        const shown = describeValue(inner.node);
        const worthCopying = shown === print(inner.node) && view.accepts(site.schemas, inner.node.value);
        const advice = worthCopying ? `send ${shown}` : rule.summary;
        const takes = (rule.stage === "member" ? describeSchema : describeTypes)(view, site.schemas);
        const detail = `sent ${describeValue(node)}; the schema takes ${takes}, so ${advice}`;
        return { node: inner.node, changes: [{ rule: rule.name, path: site.path, detail }, ...inner.changes] };
      }),
    );
    // If there is just one reading, it is kept even if invalid, so that the message can name the fault inside it.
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

    const branches = union.filter((branch) => view.types([branch]).includes(node.kind));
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

  private repairItems(node: ArrayNode, site: Site, parts: Subschemas): Rewrite {
    const rewrites = node.items.map((item, index) =>
      this.repair(item, {
        path: childPointer(site.path, index),
        name: site.name,
        role: "item",
        schemas: this.context.view.item(parts, index),
      }),
    );
    const changes = rewrites.flatMap((rewrite) => rewrite.changes);
    return changes.length > 0 ? { node: arrayNode(rewrites.map((rewrite) => rewrite.node)), changes } : unchanged(node);
  }

  private repairObject(node: ObjectNode, site: Site, parts: Subschemas): Rewrite {
    const changes: Change[][] = [];
    const applyRules = (object: ObjectNode): ObjectNode =>
      this.objectRules.reduce((current, rule) => {
        const rewrite = rule.apply(current, { ...site, parts }, this.context);
        if (rewrite) changes.push(rewrite.changes);
        return rewrite?.node ?? current;
      }, object);

    const isOptional = optionalIn(this.context.view, parts, node.value);
    const members = applyRules(node).members.map(([name, child]): Member => {
      const role = isOptional(name) ? "optional" : "field";
      const rewrite = this.repair(child, {
        path: childPointer(site.path, name),
        name,
        role,
        schemas: this.context.view.property(parts, name),
      });
      if (rewrite.changes.length > 0) changes.push(rewrite.changes);
      return [name, rewrite.node];
    });
    // The object rules run again, because a member such as "None" may have become a null to drop.
    return changes.length > 0 ? { node: applyRules(objectNode(members)), changes: changes.flat() } : unchanged(node);
  }
}
