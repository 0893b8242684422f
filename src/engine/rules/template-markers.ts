// Strips GLM's tags from the edges of keys and short values, and refuses any other leaked marker. Free text is never
// stripped, because the tag may belong to it.
import { isRecord } from "../../util/values.ts";
import { Refusal } from "../errors.ts";
import type { FamilyName } from "../families/family.ts";
import {
  endsInClosers,
  findMarker,
  hasStrayThinkCloser,
  leaksIntoContent,
  splitClosers,
  swallowedField,
} from "../families/markers.ts";
import { childPointer, mapText } from "../json/tree.ts";
import { isContent } from "../names.ts";
import { declares } from "../schema/subschema.ts";
import type { SchemaView } from "../schema/view.ts";
import type { Change, Finding } from "../types.ts";
import type { CallRule } from "./rule.ts";

const GLM_TAGS = ["<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"];
const STRAY_THINK_CLOSER =
  "holds the tag that ends your reasoning. Send it without the tag, and without any reasoning that came with it";

function withoutEdgeTags(text: string): string {
  let [start, end] = [0, text.length];
  for (;;) {
    const leading = GLM_TAGS.find((tag) => text.startsWith(tag, start));
    const trailing = GLM_TAGS.find((tag) => text.endsWith(tag, end));
    if (start >= end || !(leading || trailing)) return text.slice(start, end);
    start += leading?.length ?? 0;
    end -= trailing?.length ?? 0;
  }
}

/** Whether a value is a whole list or object followed by closing tags, which `stringified-collection` repairs. */
function isEncodedCollection(text: string, field: string, view: SchemaView): boolean {
  const { body, closers } = splitClosers(text, field);
  const types = view.types(view.property(view.appliedParts(view.root), field));
  return closers.length > 0 && /^\s*[[{]/.test(body) && /[\]}]$/.test(body) && !types.includes("string");
}

/** Finds the top-level fields whose text has swallowed a field that is now missing. This holds for every model. */
export function findSwallowed(call: unknown, view: SchemaView): Finding[] {
  if (!isRecord(call)) return [];
  const isAbsent = (name: string): boolean =>
    !Object.hasOwn(call, name) && declares(view.possibleParts(view.root), name);
  return Object.entries(call).flatMap(([field, value]) => {
    const swallowed = typeof value === "string" ? swallowedField(value, field, isAbsent) : undefined;
    if (swallowed === undefined) return [];
    const detail = `runs on into template tags and the field "${swallowed}". Send each field on its own, without tags`;
    return { kind: "marker", path: childPointer("", field), detail };
  });
}

export function describeLeak(text: string, families: readonly FamilyName[]): string {
  const hasGlmTag = families.includes("glm") && findMarker(text, ["glm"]) >= 0;
  const other = hasGlmTag ? ', or take a GLM model out of "grammarLeakModels",' : "";
  return `holds a tag of the model's own tool-call template. Send it without the tag. If the text really is about such tags, the user can add "template-markers" to "disabledRules"${other} in tool-repair's config.json`;
}

export const templateMarkers: CallRule = {
  name: "template-markers",
  cause: "held a template tag",
  lesson: "send no template tags",
  problem: "marker",
  editsText: true,
  stage: "before",
  apply(root, { view, policy: { markerFamilies: families, aliases } }) {
    const changes: Change[] = [];
    const findings = findSwallowed(root.value, view);
    const leak = (text: string, path: string): string => {
      findings.push({ kind: "marker", path, detail: describeLeak(text, families) });
      return text;
    };
    const strip = (text: string, pathOf: (stripped: string) => string): string => {
      if (findMarker(text, families) < 0) return text;
      const stripped = families.includes("glm") ? withoutEdgeTags(text) : text;
      if (stripped.trim() === "" || findMarker(stripped, families) >= 0) return leak(text, pathOf(text));
      const detail = "had a template tag at its edge; send it without the tag";
      changes.push({ rule: "template-markers", path: pathOf(stripped), detail });
      return stripped;
    };
    const isAliasOfContent = (name: string): boolean =>
      Object.entries(aliases).some(([field, names]) => names.includes(name) && isContent(field));
    const node = mapText(root, {
      key: strip,
      value(text, name, path) {
        if (hasStrayThinkCloser(text, name, families)) {
          findings.push({ kind: "marker", path, detail: STRAY_THINK_CLOSER });
          return text;
        }
        const hasClosers = endsInClosers(text, name, families);
        if (!hasClosers && findMarker(text, families) < 0) return text;
        if (path === childPointer("", name) && isEncodedCollection(text, name, view)) return text;
        if (hasClosers) return leak(text, path);
        if (!isContent(name, text) && !isAliasOfContent(name)) return strip(text, () => path);
        return leaksIntoContent(text, families) ? leak(text, path) : text;
      },
    });
    if (findings.length > 0) throw new Refusal(findings);
    return changes.length > 0 ? { node, changes } : undefined;
  },
};
