import { isRecord, type JsonType, listOf, own, typeOf } from "../../util/values.ts";
import { childPointer, pointerKeys } from "../json/pointer.ts";
import { tick } from "../limits.ts";
import { boundedPattern } from "./patterns.ts";
import { allowedValues, keysOf, type Place, type Places } from "./place.ts";
import { referenceResolver } from "./references.ts";
import { isOldDraft, type Keywords } from "./subschemas.ts";
import type { Validators } from "./validators.ts";

const ALL_TYPES: readonly JsonType[] = ["null", "boolean", "integer", "fraction", "string", "array", "object"];
const UNIONS = ["anyOf", "oneOf"];
/** A subschema with only these is decided by its types, and needs no compiled validator. */
const TYPE_ONLY = new Set(["type", "description", "title", "default", "examples", "format", "$comment", "deprecated"]);
const HEEDED_BESIDE_REF = ["$ref", "nullable", "default"];

/** Answers the rules' questions about a schema's structure. Whether a value is valid is left to Ajv. */
export class SchemaView {
  readonly root: Places;
  readonly validators: Validators;
  private readonly places = new Map<string, Place>();
  private readonly typesByPlace = new Map<Place, readonly JsonType[]>();
  private readonly possibleByPlace = new Map<Place, Places>();
  private resolve: ReturnType<typeof referenceResolver> | undefined;

  constructor(validators: Validators) {
    this.validators = validators;
    this.root = this.at("");
  }

  accepts(places: Places, value: unknown): boolean {
    tick();
    const type = typeOf(value);
    return places.every(
      (place) =>
        this.typesOf(place).includes(type) &&
        (Object.keys(place.keywords).every((keyword) => TYPE_ONLY.has(keyword)) ||
          this.validators.at(place.pointer)(value)),
    );
  }

  /** The types that are not ruled out. */
  types(places: Places): readonly JsonType[] {
    return ALL_TYPES.filter((type) => places.every((place) => this.typesOf(place).includes(type)));
  }

  /** The places with all that certainly applies to `value` along with them. Unions stay closed. */
  expand(places: Places, value: unknown): Places {
    return this.closure(places, (place) => {
      const condition = value === undefined ? [] : this.child(place, "if");
      const branch = condition.length > 0 ? this.child(place, this.accepts(condition, value) ? "then" : "else") : [];
      const dependents = this.dependents(place, (key) => isRecord(value) && Object.hasOwn(value, key));
      return [...this.alwaysApplied(place), ...branch, ...dependents];
    });
  }

  /** The places with all that could apply along with them, to any value. */
  reach(places: Places): Places {
    return this.closure(places, (place) => this.possiblyApplied(place));
  }

  negated(parts: Places): Places {
    return parts.flatMap((part) => this.child(part, "not"));
  }

  /** The branches of each union among `parts`. */
  unions(parts: Places): Places[] {
    return parts
      .flatMap((part) => UNIONS.map((keyword) => this.children(part, keyword)))
      .filter((branches) => branches.length > 0);
  }

  /** The branches of the first union of which `parts` holds no branch yet. */
  openUnion(parts: Places): Places | undefined {
    return this.unions(parts).find((branches) => !branches.some((branch) => parts.includes(branch)));
  }

  /** What `properties` alone says of a key. */
  declarations(parts: Places, key: string): Places {
    return parts.flatMap((part) => this.child(part, "properties", key));
  }

  property(parts: Places, key: string): Places {
    const places = parts.flatMap((part) => {
      const named = [
        ...this.child(part, "properties", key),
        ...keysOf(part.keywords.patternProperties)
          .filter((pattern) => boundedPattern(pattern).test(key))
          .flatMap((pattern) => this.child(part, "patternProperties", pattern)),
      ];
      return named.length > 0 ? named : this.child(part, "additionalProperties");
    });
    return places.length > 0 ? places : parts.flatMap((part) => this.child(part, "unevaluatedProperties"));
  }

  item(parts: Places, index: number): Places {
    const places = parts.flatMap((part) => {
      const [tuple, rest] = Array.isArray(part.keywords.items)
        ? ["items", "additionalItems"]
        : ["prefixItems", "items"];
      return index < listOf(part.keywords[tuple]).length ? this.child(part, tuple, index) : this.child(part, rest);
    });
    return places.length > 0 ? places : parts.flatMap((part) => this.child(part, "unevaluatedItems"));
  }

  at(pointer: string): Places {
    let place = this.places.get(pointer);
    if (!place) {
      const schema = pointerKeys(pointer).reduce<unknown>(
        (value, key) => (typeof value === "object" && value !== null ? own(value as Keywords, key) : undefined),
        this.validators.schema,
      );
      if (!isRecord(schema) && typeof schema !== "boolean") return [];
      place = { pointer, keywords: isRecord(schema) ? this.inForce(schema) : {}, forbidden: schema === false };
      this.places.set(pointer, place);
    }
    return [place];
  }

  /** Up to draft 7, a `$ref` silences the keywords beside it. */
  private inForce(keywords: Keywords): Keywords {
    if (keywords.$ref === undefined || !isOldDraft(this.validators.schema)) return keywords;
    return Object.fromEntries(Object.entries(keywords).filter(([keyword]) => HEEDED_BESIDE_REF.includes(keyword)));
  }

  private dependents(place: Place, isPresent: (key: string) => boolean): Places {
    return ["dependentSchemas", "dependencies"].flatMap((keyword) =>
      keysOf(place.keywords[keyword])
        .filter(isPresent)
        .flatMap((key) => this.child(place, keyword, key)),
    );
  }

  private child(place: Place, keyword: string, key?: string | number): Places {
    if (place.keywords[keyword] === undefined) return [];
    const pointer = childPointer(place.pointer, keyword);
    return this.at(key === undefined ? pointer : childPointer(pointer, key));
  }

  private children(place: Place, keyword: string): Places {
    return listOf(place.keywords[keyword]).flatMap((_schema, index) => this.child(place, keyword, index));
  }

  private alwaysApplied(place: Place): Places {
    const reference = place.keywords.$ref ?? place.keywords.$dynamicRef ?? place.keywords.$recursiveRef;
    const all = this.children(place, "allOf");
    if (typeof reference !== "string") return all;
    this.resolve ??= referenceResolver(this.validators.schema);
    const target = this.resolve(reference, place.pointer);
    return target === undefined ? all : [...this.at(target), ...all];
  }

  /** The answer is kept, because every item of a long list asks for it. */
  private possiblyApplied(place: Place): Places {
    const found = this.possibleByPlace.get(place) ?? [
      ...this.alwaysApplied(place),
      ...this.unions([place]).flat(),
      ...this.child(place, "then"),
      ...this.child(place, "else"),
      ...this.dependents(place, () => true),
    ];
    this.possibleByPlace.set(place, found);
    return found;
  }

  private closure(places: Places, next: (place: Place) => Places): Places {
    const found = new Set(places);
    for (const place of found) for (const added of next(place)) found.add(added);
    return [...found];
  }

  private typesOf(place: Place): readonly JsonType[] {
    let types = this.typesByPlace.get(place);
    if (types) return types;
    // A schema may refer to itself, and gets this provisional answer while its types are worked out.
    this.typesByPlace.set(place, ALL_TYPES);
    const { type: declared, nullable } = place.keywords;
    const named = [declared].flat();
    const values = allowedValues(place);
    const unions = this.unions([place]);
    types = this.types(this.alwaysApplied(place)).filter(
      (type) =>
        !place.forbidden &&
        (declared === undefined ||
          named.includes(type) ||
          (named.includes("number") && (type === "integer" || type === "fraction"))) &&
        (values?.some((value) => typeOf(value) === type) ?? true) &&
        unions.every((branches) => branches.some((branch) => this.typesOf(branch).includes(type))),
    );
    if (nullable === true && !types.includes("null")) types = ["null", ...types];
    this.typesByPlace.set(place, types);
    return types;
  }
}
