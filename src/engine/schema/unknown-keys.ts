// Finds the keys of a call that its schema does not declare. A key is not unknown, but data, where the schema describes
// it by a pattern or by `additionalProperties`, or lists no fields at all.
import { getOrInsert, isRecord, listOf } from "../../util/values.ts";
import { checkDepth } from "../errors.ts";
import { childPointer } from "../json/tree.ts";
import { holdsDryRun } from "../names.ts";
import { declaredNames, requiredNames, type Subschema, type Subschemas } from "./subschema.ts";
import type { SchemaView } from "./view.ts";

/** An undeclared key in an object whose schema lists its fields. The tool refuses or ignores it. */
export interface UnknownKey {
  path: string;
  key: string;
  /** The object that holds the key. */
  holder: Readonly<Record<string, unknown>>;
  declared: readonly string[];
}

const MAX_UNKNOWN_KEYS = 100;

/** Whether a subschema describes a key's value. An `additionalProperties` that is just `true` or `false` does not. */
function describesKey({ pointer, keywords }: Subschema): boolean {
  return Object.keys(keywords).length > 0 || !/\/(?:additional|unevaluated)Properties$/.test(pointer);
}

/** What the schema says of the keys at one place, in any of its branches. It needs no compiled validator. */
export class KnownKeys {
  readonly declared: readonly string[];
  private readonly parts: Subschemas;
  private readonly known: ReadonlySet<string>;
  private readonly tupleLength: number;
  private readonly children = new Map<string | number, KnownKeys | undefined>();
  private takesAnyKey: boolean | undefined;

  constructor(
    private readonly view: SchemaView,
    private readonly schemas: Subschemas,
  ) {
    this.parts = view.possibleParts(schemas);
    this.declared = declaredNames(this.parts);
    this.known = new Set([...this.declared, ...requiredNames(this.parts)]);
    const tupleLengths = this.parts.map(({ keywords }) => listOf(keywords.prefixItems ?? keywords.items).length);
    this.tupleLength = Math.max(0, ...tupleLengths);
  }

  isUnknown(key: string): boolean {
    if (this.known.has(key)) return false;
    this.takesAnyKey ??= !this.listsItsFields();
    return !this.takesAnyKey && !this.view.property(this.parts, key).some(describesKey);
  }

  takesList(): boolean {
    return this.view.takes(this.schemas, "array");
  }

  /** The known keys of a field or an item, if the schema says anything of it. */
  child(step: string | number): KnownKeys | undefined {
    const key = typeof step === "number" ? Math.min(step, this.tupleLength) : step;
    return getOrInsert(this.children, key, () => {
      const schemas = typeof key === "number" ? this.view.item(this.parts, key) : this.view.property(this.parts, key);
      return schemas.length > 0 ? knownKeysOf(this.view, schemas) : undefined;
    });
  }

  /** Whether the schema lists the object's fields. Below the top level, `properties: {}` often means any object. */
  private listsItsFields(): boolean {
    const { view, schemas } = this;
    const parts = view.appliedParts(schemas);
    const listsFields = ({ keywords, pointer }: Subschema): boolean =>
      keywords.additionalProperties === false ||
      (isRecord(keywords.properties) && (pointer === "" || Object.keys(keywords.properties).length > 0));
    const limitsKeys = (branch: Subschema): boolean =>
      !view.takes([branch], "object") || view.possibleParts([branch]).some(listsFields);
    return parts.some(listsFields) || view.unions(parts).some((branches) => branches.every(limitsKeys));
  }
}

const cacheByView = new WeakMap<SchemaView, Map<string, KnownKeys>>();

/** Cached for each view, because every item of a long list needs the same keys. */
export function knownKeysOf(view: SchemaView, schemas: Subschemas): KnownKeys {
  const cache = cacheByView.get(view) ?? new Map<string, KnownKeys>();
  cacheByView.set(view, cache);
  return getOrInsert(cache, JSON.stringify(schemas.map(({ pointer }) => pointer)), () => new KnownKeys(view, schemas));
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
