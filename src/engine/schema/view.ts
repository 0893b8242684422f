// Answers the rules' questions about a tool's schema: which types and fields it takes at each place.
// Throughout the engine, `schemas` are the subschemas that describe one value, as the parent's `properties` or `items`
// give them. `parts` are those together with all that they pull in through `$ref`, `allOf` and the like.
import { getOrInsert, isRecord, type JsonType, listOf, own, typeOf } from "../../util/values.ts";
import { tick } from "../errors.ts";
import { childPointer, pointerKeys } from "../json/tree.ts";
import { normaliseMember } from "../names.ts";
import type { Validators } from "../tools.ts";
import { boundedPattern } from "./runtime.ts";
import type { Keywords, Subschema, Subschemas } from "./subschema.ts";
import { allowedValues, declares, isOldDraft, keysOf, referenceResolver, requiredNames } from "./subschema.ts";

type Fields = Readonly<Record<string, unknown>>;

const ALL_TYPES: readonly JsonType[] = ["null", "boolean", "integer", "fraction", "string", "array", "object"];
const UNIONS = ["anyOf", "oneOf"];
/** A subschema with only these is decided by its types, and needs no compiled validator. */
const TYPE_ONLY = new Set(["type", "description", "title", "default", "examples", "format", "$comment", "deprecated"]);
const KEPT_BESIDE_REF = ["$ref", "nullable", "default"];

/** A read-only view of one schema, made for one check, with caches. Whether a value is valid is left to Ajv. */
export class SchemaView {
  readonly root: Subschemas;
  private readonly byPointer = new Map<string, Subschemas>();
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
    return ALL_TYPES.filter((type) => this.takes(schemas, type));
  }

  takes(schemas: Subschemas, type: JsonType): boolean {
    return schemas.every((subschema) => this.typesOf(subschema).includes(type));
  }

  /** As `takes`, for subschemas of which only one has to apply. With none, the schema is silent and takes anything. */
  anyTakes(alternatives: Subschemas, type: JsonType): boolean {
    return alternatives.length === 0 || alternatives.some((subschema) => this.takes([subschema], type));
  }

  /** As `accepts`, for subschemas of which only one has to apply. */
  anyAccepts(alternatives: Subschemas, value: unknown): boolean {
    return alternatives.length === 0 || alternatives.some((subschema) => this.accepts([subschema], value));
  }

  /** Whether the schema takes strings beyond those that it lists. */
  takesFreeText(schemas: Subschemas): boolean {
    tick();
    const parts = this.appliedParts(schemas);
    if (!this.takes(parts, "string") || parts.some(allowedValues)) return false;
    return this.undecidedUnion(parts)?.some((branch) => this.takesFreeText([...parts, branch])) ?? true;
  }

  takesListOf(schemas: Subschemas, type: JsonType): boolean {
    return this.takes(schemas, "array") && this.anyTakes(this.firstItem(schemas), type);
  }

  /** Every value that an `enum` or `const` in these schemas allows. */
  listedValues(schemas: Subschemas): unknown[] {
    return this.possibleParts(schemas).flatMap((subschema) => allowedValues(subschema) ?? []);
  }

  /** The enum members that equal `text` apart from case, separators and padding. */
  matchingMembers(schemas: Subschemas, text: string): string[] {
    const spelling = normaliseMember(text);
    const members = this.listedValues(schemas).filter((member) => typeof member === "string");
    return [...new Set(members.filter((member) => normaliseMember(member) === spelling))];
  }

  /**
   * `schemas` and every subschema that certainly applies to `value` with them: `$ref`, `allOf`, the right branch of an
   * `if`, and dependent schemas. The branches of a union are not included.
   */
  appliedParts(schemas: Subschemas, value?: unknown): Subschemas {
    return this.reachable(schemas, (subschema) => {
      const condition = value === undefined ? [] : this.child(subschema, "if");
      const branch =
        condition.length > 0 ? this.child(subschema, this.accepts(condition, value) ? "then" : "else") : [];
      const dependents = this.dependents(subschema, (key) => isRecord(value) && Object.hasOwn(value, key));
      return [...this.alwaysApplied(subschema), ...branch, ...dependents];
    });
  }

  /** `schemas` and every subschema that could apply with them to some value, including all branches. */
  possibleParts(schemas: Subschemas): Subschemas {
    return this.reachable(schemas, (subschema) => this.possiblyApplied(subschema));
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

  hasDefault(parts: Subschemas, name: string): boolean {
    const declarations = parts.flatMap((part) => this.child(part, "properties", name));
    return this.appliedParts(declarations).some(({ keywords }) => "default" in keywords);
  }

  /** The required fields that `sent` lacks, other than those that the tool fills in from a `default`. */
  missingNames(parts: Subschemas, sent: Fields): string[] {
    return this.neededNames(parts, sent).filter((name) => !Object.hasOwn(sent, name));
  }

  /** The required fields that have no `default`. */
  neededNames(parts: Subschemas, sent?: Fields): string[] {
    return requiredNames(parts, sent).filter((name) => !this.hasDefault(parts, name));
  }

  /** Gives a test of whether a field is declared and may be left out of `sent`. */
  optionalIn(parts: Subschemas, sent: Fields): (key: string) => boolean {
    const needed = new Set(this.neededNames(parts, sent));
    return (key) => !needed.has(key) && declares(parts, key);
  }

  /** The subschemas that may apply to a list's first item, in any branch. */
  firstItem(schemas: Subschemas): Subschemas {
    return this.item(this.possibleParts(schemas), 0);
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

  /** The subschema at a JSON Pointer, as a list of one or none. It is the same object each time. */
  at(pointer: string): Subschemas {
    return getOrInsert(this.byPointer, pointer, () => {
      const schema = pointerKeys(pointer).reduce<unknown>(
        (value, key) => (typeof value === "object" && value !== null ? own(value as Keywords, key) : undefined),
        this.validators.schema,
      );
      if (isRecord(schema)) return [{ pointer, keywords: this.effectiveKeywords(schema), forbidden: false }];
      return typeof schema === "boolean" ? [{ pointer, keywords: {}, forbidden: !schema }] : [];
    });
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
    return getOrInsert(this.possiblyAppliedCache, subschema, () => [
      ...this.alwaysApplied(subschema),
      ...this.unions([subschema]).flat(),
      ...this.child(subschema, "then"),
      ...this.child(subschema, "else"),
      ...this.dependents(subschema, () => true),
    ]);
  }

  /** `schemas`, and all that `next` leads to from them, each once. */
  private reachable(schemas: Subschemas, next: (subschema: Subschema) => Subschemas): Subschemas {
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
