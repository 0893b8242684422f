import { canonicalText, typeOf } from "../util/values.ts";
import { childPointer } from "./json/pointer.ts";
import {
  type ArrayNode,
  arrayNode,
  type JsonNode,
  type Member,
  type ObjectNode,
  objectNode,
  print,
} from "./json/tree.ts";
import { tick } from "./limits.ts";
import { rulesAt } from "./rules/index.ts";
import type { Edit, ObjectRule, RuleContext, Site, ValueRule } from "./rules/rule.ts";
import { optionalIn } from "./schema/defaults.ts";
import { describeSchema, describeTypes, describeValue } from "./schema/describe.ts";
import type { Places } from "./schema/place.ts";
import { listedValues } from "./schema/takes.ts";
import type { Change } from "./types.ts";

const unchanged = (node: JsonNode): Edit => ({ node, changes: [] });

/** Walks a call along its schema and applies the object and value rules where it fails. */
export class Mender {
  private readonly context: RuleContext;
  private readonly objectRules: ObjectRule[];
  private readonly valueRules: ValueRule[];
  private readonly memberRules: ValueRule[];
  /** Results are kept, because each branch of a union visits the same children: exponential in a recursive schema. */
  private readonly visited = new Map<JsonNode, Map<string, Edit>>();

  constructor(context: RuleContext) {
    this.context = context;
    this.objectRules = rulesAt("object", context.policy);
    this.valueRules = rulesAt("value", context.policy);
    this.memberRules = rulesAt("member", context.policy);
  }

  mend(node: JsonNode, site: Site): Edit {
    tick();
    if (!this.context.view.types(site.places).includes(typeOf(node.value))) {
      return site.role === "root" ? unchanged(node) : this.reread(node, site, this.valueRules);
    }
    if (this.isUnlisted(node, site.places)) return this.reread(node, site, this.memberRules);
    if (node.kind === "scalar" || site.places.length === 0) return unchanged(node);
    const key = JSON.stringify([site.path, site.places.map((place) => place.pointer)]);
    const edits = this.visited.get(node) ?? new Map<string, Edit>();
    const edit = edits.get(key) ?? this.mendContainer(node, site, site.places);
    this.visited.set(node, edits.set(key, edit));
    return edit;
  }

  /** The one valid reading among `edits`, `"several"` if they differ, or nothing. */
  private choose(edits: Edit[], places: Places): Edit | "several" | undefined {
    const valid = edits.filter((edit) => this.context.view.accepts(places, edit.node.value));
    return valid.length > 1 && new Set(valid.map((edit) => canonicalText(edit.node.value))).size > 1
      ? "several"
      : valid[0];
  }

  private isUnlisted({ value }: JsonNode, places: Places): boolean {
    const { view } = this.context;
    return typeof value === "string" && listedValues(view, places).length > 0 && !view.accepts(places, value);
  }

  private reread(node: JsonNode, site: Site, rules: readonly ValueRule[]): Edit {
    const { view } = this.context;
    const typedSite = { ...site, types: view.types(site.places) };
    const edits = rules.flatMap((rule) =>
      rule.readings(node, typedSite, this.context).map((reading): Edit => {
        const inner = reading.kind === "scalar" ? unchanged(reading) : this.mend(reading, site);
        const shown = describeValue(inner.node);
        const worthCopying = shown === print(inner.node) && view.accepts(site.places, inner.node.value);
        const advice = worthCopying ? `send ${shown}` : rule.summary;
        const takes = (rule.stage === "member" ? describeSchema : describeTypes)(view, site.places);
        const detail = `sent ${describeValue(node)}; the schema takes ${takes}, so ${advice}`;
        return { node: inner.node, changes: [{ rule: rule.name, path: site.path, detail }, ...inner.changes] };
      }),
    );
    // The only reading is kept even if it is invalid, so that the message can name the fault inside it.
    const chosen = edits.length > 1 ? this.choose(edits, site.places) : edits[0];
    return typeof chosen === "object" ? chosen : unchanged(node);
  }

  private mendContainer(node: ArrayNode | ObjectNode, site: Site, places: Places): Edit {
    const { view } = this.context;
    const parts = view.expand(places, node.value);
    const union = view.openUnion(parts);
    if (!union) {
      const edit = this.mendParts(node, site, parts);
      if (edit.changes.length === 0) return edit;
      // A repair may change which branch of an `if` applies. The object is then mended afresh for the new branch.
      const settled = view.expand(places, edit.node.value);
      return parts.every((part) => settled.includes(part)) ? edit : this.mendParts(node, site, settled);
    }

    const branches = union.filter((branch) => view.types([branch]).includes(node.kind));
    const [first, ...others] = branches;
    if (first && others.length === 0) return this.mendContainer(node, site, [...places, first]);
    const fitting = branches.filter((branch) => view.accepts([branch], node.value));
    // A valid object may still hold a misspelt key, which only the one branch that it fits can tell.
    if (view.accepts(places, node.value))
      return fitting.length === 1 ? this.mendContainer(node, site, [...places, ...fitting]) : unchanged(node);
    const chooseAmong = (candidates: Places): Edit | "several" | undefined => {
      const edits = candidates.map((branch) => {
        const edit = this.mendContainer(node, site, [...places, branch]);
        return view.accepts([branch], edit.node.value) ? edit : unchanged(node);
      });
      return this.choose(edits, places);
    };
    // Where a branch fits as sent the fault lies outside the union, and the other branches offer no rival reading.
    const chosen = chooseAmong(fitting) ?? chooseAmong(branches);
    return typeof chosen === "object" ? chosen : unchanged(node);
  }

  private mendParts(node: ArrayNode | ObjectNode, site: Site, parts: Places): Edit {
    return node.kind === "array" ? this.mendItems(node, site, parts) : this.mendObject(node, site, parts);
  }

  private mendItems(node: ArrayNode, site: Site, parts: Places): Edit {
    const edits = node.items.map((item, index) =>
      this.mend(item, {
        path: childPointer(site.path, index),
        name: site.name,
        role: "item",
        places: this.context.view.item(parts, index),
      }),
    );
    const changes = edits.flatMap((edit) => edit.changes);
    return changes.length > 0 ? { node: arrayNode(edits.map((edit) => edit.node)), changes } : unchanged(node);
  }

  private mendObject(node: ObjectNode, site: Site, parts: Places): Edit {
    const changes: Change[][] = [];
    const applyRules = (object: ObjectNode): ObjectNode =>
      this.objectRules.reduce((current, rule) => {
        const edit = rule.apply(current, { ...site, parts }, this.context);
        if (edit) changes.push(edit.changes);
        return edit?.node ?? current;
      }, object);

    const isOptional = optionalIn(this.context.view, parts, node.value);
    const members = applyRules(node).members.map(([name, child]): Member => {
      const role = isOptional(name) ? "optional" : "field";
      const edit = this.mend(child, {
        path: childPointer(site.path, name),
        name,
        role,
        places: this.context.view.property(parts, name),
      });
      if (edit.changes.length > 0) changes.push(edit.changes);
      return [name, edit.node];
    });
    // The object rules run again, because a member such as "None" may have become a null to drop.
    return changes.length > 0 ? { node: applyRules(objectNode(members)), changes: changes.flat() } : unchanged(node);
  }
}
