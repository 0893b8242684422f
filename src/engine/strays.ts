import { isRecord, listOf } from "../util/values.ts";
import { holdsDryRun } from "./dry-run.ts";
import { childPointer } from "./json/pointer.ts";
import { checkDepth } from "./limits.ts";
import { declaredNames, type Place, type Places, requiredNames } from "./schema/place.ts";
import type { SchemaView } from "./schema/view.ts";

/** A key that the schema does not know, in an object whose fields it names. The tool refuses or ignores it. */
export interface Stray {
  path: string;
  key: string;
  /** The object that holds the key. */
  holder: Readonly<Record<string, unknown>>;
  declared: readonly string[];
}

const MAX_STRAYS = 100;

/** A schema for other keys, unlike their mere tolerance or refusal, makes them data. */
function describesKey({ pointer, keywords }: Place): boolean {
  return Object.keys(keywords).length > 0 || !/\/(?:additional|unevaluated)Properties$/.test(pointer);
}

/** What the schema says of the keys at one place, in any of its branches. It needs no compiled validator. */
export class Outline {
  readonly declared: readonly string[];
  private readonly view: SchemaView;
  private readonly places: Places;
  private readonly parts: Places;
  private readonly known: ReadonlySet<string>;
  private readonly tupleLength: number;
  private readonly children = new Map<string | number, Outline | undefined>();
  private isFree: boolean | undefined;

  constructor(view: SchemaView, places: Places) {
    this.view = view;
    this.parts = view.reach(places);
    this.declared = declaredNames(this.parts);
    this.places = places;
    this.known = new Set([...this.declared, ...requiredNames(this.parts)]);
    this.tupleLength = Math.max(
      0,
      ...this.parts.map(({ keywords }) => listOf(keywords.prefixItems ?? keywords.items).length),
    );
  }

  isStray(key: string): boolean {
    if (this.known.has(key)) return false;
    this.isFree ??= !this.namesItsFields();
    return !this.isFree && !this.view.property(this.parts, key).some(describesKey);
  }

  takesList(): boolean {
    return this.view.types(this.places).includes("array");
  }

  /** The outline of a field or an item, if the schema says anything of it. */
  child(step: string | number): Outline | undefined {
    const key = typeof step === "number" ? Math.min(step, this.tupleLength) : step;
    if (!this.children.has(key)) {
      const places = typeof key === "number" ? this.view.item(this.parts, key) : this.view.property(this.parts, key);
      this.children.set(key, places.length > 0 ? outlineOf(this.view, places) : undefined);
    }
    return this.children.get(key);
  }

  /** Below the top level, `properties: {}` is a common way to write a free object. */
  private namesItsFields(): boolean {
    const { view, places } = this;
    const parts = view.expand(places, undefined);
    const namesFields = ({ keywords, pointer }: Place): boolean =>
      keywords.additionalProperties === false ||
      (isRecord(keywords.properties) && (pointer === "" || Object.keys(keywords.properties).length > 0));
    const isNotFree = (branch: Place): boolean =>
      !view.types([branch]).includes("object") || view.reach([branch]).some(namesFields);
    return parts.some(namesFields) || view.unions(parts).some((branches) => branches.every(isNotFree));
  }
}

const outlines = new WeakMap<SchemaView, Map<string, Outline>>();

/** Every item of a long list asks for the same outline, so a view's outlines are kept. */
export function outlineOf(view: SchemaView, places: Places): Outline {
  const kept = outlines.get(view) ?? new Map<string, Outline>();
  const key = JSON.stringify(places.map(({ pointer }) => pointer));
  const outline = kept.get(key) ?? new Outline(view, places);
  outlines.set(view, kept.set(key, outline));
  return outline;
}

/** The first strays of a call, at any depth. */
export function findStrays(view: SchemaView, call: unknown): Stray[] {
  const strays: Stray[] = [];
  const visit = (value: object, outline: Outline, path: string, depth: number): void => {
    checkDepth(depth);
    const holder = value as Record<string, unknown>;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const inner = holder[key];
      if (typeof key === "string" && outline.isStray(key)) {
        // A dry run is never left out, however many strays come before it.
        if (strays.length < MAX_STRAYS || holdsDryRun(key, inner))
          strays.push({ path: childPointer(path, key), key, holder, declared: outline.declared });
      } else if (typeof inner === "object" && inner !== null) {
        const child = outline.child(key);
        if (child) visit(inner, child, childPointer(path, key), depth + 1);
      }
    }
  };
  if (typeof call === "object" && call !== null) visit(call, outlineOf(view, view.root), "", 0);
  return strays;
}
