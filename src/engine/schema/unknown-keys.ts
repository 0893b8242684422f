import { isRecord, listOf } from "../../util/values.ts";
import { holdsDryRun } from "../fields.ts";
import { childPointer } from "../json/tree.ts";
import { checkDepth } from "../limits.ts";
import { declaredNames, requiredNames, type Subschema, type Subschemas } from "./subschema.ts";
import type { SchemaView } from "./view.ts";

/** A key that the schema does not know, in an object whose fields it names. The tool refuses or ignores it. */
export interface UnknownKey {
  path: string;
  key: string;
  /** The object that holds the key. */
  holder: Readonly<Record<string, unknown>>;
  declared: readonly string[];
}

const MAX_UNKNOWN_KEYS = 100;

/** A schema for other keys, unlike their mere tolerance or refusal, makes them data. */
function describesKey({ pointer, keywords }: Subschema): boolean {
  return Object.keys(keywords).length > 0 || !/\/(?:additional|unevaluated)Properties$/.test(pointer);
}

/** What the schema says of the keys at one place, in any of its branches. It needs no compiled validator. */
export class KnownKeys {
  readonly declared: readonly string[];
  private readonly view: SchemaView;
  private readonly schemas: Subschemas;
  private readonly parts: Subschemas;
  private readonly known: ReadonlySet<string>;
  private readonly tupleLength: number;
  private readonly children = new Map<string | number, KnownKeys | undefined>();
  private isFree: boolean | undefined;

  constructor(view: SchemaView, schemas: Subschemas) {
    this.view = view;
    this.parts = view.reach(schemas);
    this.declared = declaredNames(this.parts);
    this.schemas = schemas;
    this.known = new Set([...this.declared, ...requiredNames(this.parts)]);
    this.tupleLength = Math.max(
      0,
      ...this.parts.map(({ keywords }) => listOf(keywords.prefixItems ?? keywords.items).length),
    );
  }

  isUnknown(key: string): boolean {
    if (this.known.has(key)) return false;
    this.isFree ??= !this.namesItsFields();
    return !this.isFree && !this.view.property(this.parts, key).some(describesKey);
  }

  takesList(): boolean {
    return this.view.types(this.schemas).includes("array");
  }

  /** The known keys of a field or an item, if the schema says anything of it. */
  child(step: string | number): KnownKeys | undefined {
    const key = typeof step === "number" ? Math.min(step, this.tupleLength) : step;
    if (!this.children.has(key)) {
      const schemas = typeof key === "number" ? this.view.item(this.parts, key) : this.view.property(this.parts, key);
      this.children.set(key, schemas.length > 0 ? knownKeysOf(this.view, schemas) : undefined);
    }
    return this.children.get(key);
  }

  /** Below the top level, `properties: {}` is a common way to write a free object. */
  private namesItsFields(): boolean {
    const { view, schemas } = this;
    const parts = view.expand(schemas, undefined);
    const namesFields = ({ keywords, pointer }: Subschema): boolean =>
      keywords.additionalProperties === false ||
      (isRecord(keywords.properties) && (pointer === "" || Object.keys(keywords.properties).length > 0));
    const isNotFree = (branch: Subschema): boolean =>
      !view.types([branch]).includes("object") || view.reach([branch]).some(namesFields);
    return parts.some(namesFields) || view.unions(parts).some((branches) => branches.every(isNotFree));
  }
}

const keptByView = new WeakMap<SchemaView, Map<string, KnownKeys>>();

/** Every item of a long list asks for the same keys, so they are kept for each view. */
export function knownKeysOf(view: SchemaView, schemas: Subschemas): KnownKeys {
  const kept = keptByView.get(view) ?? new Map<string, KnownKeys>();
  const key = JSON.stringify(schemas.map(({ pointer }) => pointer));
  const knownKeys = kept.get(key) ?? new KnownKeys(view, schemas);
  keptByView.set(view, kept.set(key, knownKeys));
  return knownKeys;
}

/** The first unknown keys of a call, at any depth. */
export function findUnknownKeys(view: SchemaView, call: unknown): UnknownKey[] {
  const unknownKeys: UnknownKey[] = [];
  const visit = (value: object, knownKeys: KnownKeys, path: string, depth: number): void => {
    checkDepth(depth);
    const holder = value as Record<string, unknown>;
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      const inner = holder[key];
      if (typeof key === "string" && knownKeys.isUnknown(key)) {
        // A dry run is never left out, however many unknown keys come before it.
        if (unknownKeys.length < MAX_UNKNOWN_KEYS || holdsDryRun(key, inner))
          unknownKeys.push({ path: childPointer(path, key), key, holder, declared: knownKeys.declared });
      } else if (typeof inner === "object" && inner !== null) {
        const child = knownKeys.child(key);
        if (child) visit(inner, child, childPointer(path, key), depth + 1);
      }
    }
  };
  if (typeof call === "object" && call !== null) visit(call, knownKeysOf(view, view.root), "", 0);
  return unknownKeys;
}
