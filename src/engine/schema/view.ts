import { isRecord, type JsonType, listOf, own, typeOf } from "../../util/values.ts";
import { tick } from "../errors.ts";
import { childPointer, pointerKeys } from "../json/tree.ts";
import { normaliseMember } from "../names.ts";
import type { Validators } from "../tools.ts";
import { boundedPattern } from "./runtime.ts";
import {
  allowedValues,
  declares,
  isOldDraft,
  type Keywords,
  keysOf,
  referenceResolver,
  requiredNames,
  type Subschema,
  type Subschemas,
} from "./subschema.ts";

const ALL_TYPES: readonly JsonType[] = ["null", "boolean", "integer", "fraction", "string", "array", "object"];
const UNIONS = ["anyOf", "oneOf"];
/** A subschema with only these is decided by its types, and needs no compiled validator. */
const TYPE_ONLY = new Set(["type", "description", "title", "default", "examples", "format", "$comment", "deprecated"]);
const KEPT_BESIDE_REF = ["$ref", "nullable", "default"];

/** Answers the rules' questions about a schema's structure. Whether a value is valid is left to Ajv. */
export class SchemaView {
  readonly root: Subschemas;
  private readonly schemas = new Map<string, Subschema>();
  private readonly typesCache = new Map<Subschema, readonly JsonType[]>();
  private readonly possiblyAppliedCache = new Map<Subschema, Subschemas>();
  private resolve: ReturnType<typeof referenceResolver> | undefined;

  constructor(readonly validators: Validators) {
    this.root = this.at("");
  }

  accepts(schemas: Subschemas, value: unknown): boolean {
    tick();
    const type = typeOf(value);
    return schemas.every(
      (subschema) =>
        this.typesOf(subschema).includes(type) &&
        (Object.keys(subschema.keywords).every((keyword) => TYPE_ONLY.has(keyword)) ||
          this.validators.at(subschema.pointer)(value)),
    );
  }

  /** The types that are not ruled out. */
  types(schemas: Subschemas): readonly JsonType[] {
    return ALL_TYPES.filter((type) => schemas.every((subschema) => this.typesOf(subschema).includes(type)));
  }

  /**
   * `schemas` and every subschema that certainly applies to `value` with them: `$ref`, `allOf`, the right branch of an
   * `if`, and dependent schemas. The branches of a union are not included.
   */
  appliedParts(schemas: Subschemas, value: unknown): Subschemas {
    return this.closure(schemas, (subschema) => {
      const condition = value === undefined ? [] : this.child(subschema, "if");
      const branch =
        condition.length > 0 ? this.child(subschema, this.accepts(condition, value) ? "then" : "else") : [];
      const dependents = this.dependents(subschema, (key) => isRecord(value) && Object.hasOwn(value, key));
      return [...this.alwaysApplied(subschema), ...branch, ...dependents];
    });
  }

  /** `schemas` and every subschema that could apply with them to some value, including all branches. */
  possibleParts(schemas: Subschemas): Subschemas {
    return this.closure(schemas, (subschema) => this.possiblyApplied(subschema));
  }

  /** The subschemas under `not`. */
  negated(parts: Subschemas): Subschemas {
    return parts.flatMap((part) => this.child(part, "not"));
  }

  /** The branches of each union among `parts`. */
  unions(parts: Subschemas): Subschemas[] {
    return parts
      .flatMap((part) => UNIONS.map((keyword) => this.children(part, keyword)))
      .filter((branches) => branches.length > 0);
  }

  /** The branches of the first union of which `parts` holds no branch yet. */
  undecidedUnion(parts: Subschemas): Subschemas | undefined {
    return this.unions(parts).find((branches) => !branches.some((branch) => parts.includes(branch)));
  }

  /** The subschemas for a key under `properties`, ignoring patterns and `additionalProperties`. */
  declarations(parts: Subschemas, key: string): Subschemas {
    return parts.flatMap((part) => this.child(part, "properties", key));
  }

  /** The subschemas that apply to the field `key`. */
  property(parts: Subschemas, key: string): Subschemas {
    const schemas = parts.flatMap((part) => {
      const named = [
        ...this.child(part, "properties", key),
        ...keysOf(part.keywords.patternProperties)
          .filter((pattern) => boundedPattern(pattern).test(key))
          .flatMap((pattern) => this.child(part, "patternProperties", pattern)),
      ];
      return named.length > 0 ? named : this.child(part, "additionalProperties");
    });
    return schemas.length > 0 ? schemas : parts.flatMap((part) => this.child(part, "unevaluatedProperties"));
  }

  /** Whether the schema refuses the field `key`, whatever its value. */
  forbids(parts: Subschemas, key: string): boolean {
    return this.property(parts, key).some((subschema) => subschema.forbidden);
  }

  /** The subschemas that apply to a list's item at `index`. */
  item(parts: Subschemas, index: number): Subschemas {
    const schemas = parts.flatMap((part) => {
      const [tuple, rest] = Array.isArray(part.keywords.items)
        ? ["items", "additionalItems"]
        : ["prefixItems", "items"];
      return index < listOf(part.keywords[tuple]).length ? this.child(part, tuple, index) : this.child(part, rest);
    });
    return schemas.length > 0 ? schemas : parts.flatMap((part) => this.child(part, "unevaluatedItems"));
  }

  at(pointer: string): Subschemas {
    let subschema = this.schemas.get(pointer);
    if (!subschema) {
      const schema = pointerKeys(pointer).reduce<unknown>(
        (value, key) => (typeof value === "object" && value !== null ? own(value as Keywords, key) : undefined),
        this.validators.schema,
      );
      if (!isRecord(schema) && typeof schema !== "boolean") return [];
      subschema = {
        pointer,
        keywords: isRecord(schema) ? this.effectiveKeywords(schema) : {},
        forbidden: schema === false,
      };
      this.schemas.set(pointer, subschema);
    }
    return [subschema];
  }

  /** Up to draft 7, the keywords beside a `$ref` are ignored. */
  private effectiveKeywords(keywords: Keywords): Keywords {
    if (keywords.$ref === undefined || !isOldDraft(this.validators.schema)) return keywords;
    return Object.fromEntries(Object.entries(keywords).filter(([keyword]) => KEPT_BESIDE_REF.includes(keyword)));
  }

  private dependents(subschema: Subschema, isPresent: (key: string) => boolean): Subschemas {
    return ["dependentSchemas", "dependencies"].flatMap((keyword) =>
      keysOf(subschema.keywords[keyword])
        .filter(isPresent)
        .flatMap((key) => this.child(subschema, keyword, key)),
    );
  }

  private child(subschema: Subschema, keyword: string, key?: string | number): Subschemas {
    if (subschema.keywords[keyword] === undefined) return [];
    const pointer = childPointer(subschema.pointer, keyword);
    return this.at(key === undefined ? pointer : childPointer(pointer, key));
  }

  private children(subschema: Subschema, keyword: string): Subschemas {
    return listOf(subschema.keywords[keyword]).flatMap((_schema, index) => this.child(subschema, keyword, index));
  }

  private alwaysApplied(subschema: Subschema): Subschemas {
    const reference = subschema.keywords.$ref ?? subschema.keywords.$dynamicRef ?? subschema.keywords.$recursiveRef;
    const all = this.children(subschema, "allOf");
    if (typeof reference !== "string") return all;
    this.resolve ??= referenceResolver(this.validators.schema);
    const target = this.resolve(reference, subschema.pointer);
    return target === undefined ? all : [...this.at(target), ...all];
  }

  /** The result is cached, because every item of a long list needs it. */
  private possiblyApplied(subschema: Subschema): Subschemas {
    const found = this.possiblyAppliedCache.get(subschema) ?? [
      ...this.alwaysApplied(subschema),
      ...this.unions([subschema]).flat(),
      ...this.child(subschema, "then"),
      ...this.child(subschema, "else"),
      ...this.dependents(subschema, () => true),
    ];
    this.possiblyAppliedCache.set(subschema, found);
    return found;
  }

  private closure(schemas: Subschemas, next: (subschema: Subschema) => Subschemas): Subschemas {
    const found = new Set(schemas);
    for (const subschema of found) for (const added of next(subschema)) found.add(added);
    return [...found];
  }

  private typesOf(subschema: Subschema): readonly JsonType[] {
    let types = this.typesCache.get(subschema);
    if (types) return types;
    // A schema may refer to itself, and gets this provisional answer while its types are worked out.
    this.typesCache.set(subschema, ALL_TYPES);
    const { type: declared, nullable } = subschema.keywords;
    const named = [declared].flat();
    const values = allowedValues(subschema);
    const unions = this.unions([subschema]);
    types = this.types(this.alwaysApplied(subschema)).filter(
      (type) =>
        !subschema.forbidden &&
        (declared === undefined ||
          named.includes(type) ||
          (named.includes("number") && (type === "integer" || type === "fraction"))) &&
        (values?.some((value) => typeOf(value) === type) ?? true) &&
        unions.every((branches) => branches.some((branch) => this.typesOf(branch).includes(type))),
    );
    if (nullable === true && !types.includes("null")) types = ["null", ...types];
    this.typesCache.set(subschema, types);
    return types;
  }
}

export function hasDefault(view: SchemaView, parts: Subschemas, name: string): boolean {
  return view.appliedParts(view.declarations(parts, name), undefined).some(({ keywords }) => "default" in keywords);
}

/** The required fields that the tool cannot fill in from a `default`. */
export function neededNames(view: SchemaView, parts: Subschemas, sent?: Readonly<Record<string, unknown>>): string[] {
  return requiredNames(parts, sent).filter((name) => !hasDefault(view, parts, name));
}

/** The fields that `sent` lacks and the tool needs. */
export function missingNames(view: SchemaView, parts: Subschemas, sent: Readonly<Record<string, unknown>>): string[] {
  return neededNames(view, parts, sent).filter((name) => !Object.hasOwn(sent, name));
}

/** Gives a test of whether a field is declared and may be left out. */
export function optionalIn(
  view: SchemaView,
  parts: Subschemas,
  sent: Readonly<Record<string, unknown>>,
): (key: string) => boolean {
  const needed = new Set(neededNames(view, parts, sent));
  return (key) => !needed.has(key) && declares(parts, key);
}

export function itemSchemas(view: SchemaView, list: Subschemas): Subschemas {
  return view.item(view.possibleParts(list), 0);
}

/** Whether `list` allows a list with items of this type. */
export function listTakes(type: JsonType, view: SchemaView, list: Subschemas): boolean {
  const items = itemSchemas(view, list);
  return (
    view.types(list).includes("array") &&
    (items.length === 0 || items.some((item) => view.types([item]).includes(type)))
  );
}

/** Whether the schema takes strings beyond those that it lists. */
export function takesFreeText(view: SchemaView, schemas: Subschemas): boolean {
  tick();
  const parts = view.appliedParts(schemas, undefined);
  if (!view.types(parts).includes("string") || parts.some(allowedValues)) return false;
  return view.undecidedUnion(parts)?.some((branch) => takesFreeText(view, [...parts, branch])) ?? true;
}

/** Every value that an `enum` or `const` in these schemas allows. */
export function listedValues(view: SchemaView, schemas: Subschemas): unknown[] {
  return view.possibleParts(schemas).flatMap((subschema) => allowedValues(subschema) ?? []);
}

/** The enum members that equal `text` apart from case, separators and padding. */
export function matchingMembers(view: SchemaView, schemas: Subschemas, text: string): string[] {
  const spelling = normaliseMember(text);
  const members = listedValues(view, schemas).filter((member) => typeof member === "string");
  return [...new Set(members.filter((member) => normaliseMember(member) === spelling))];
}
