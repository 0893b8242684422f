// Compiles a tool's schema with Ajv, as leniently as the servers that publish such schemas read them. Ajv only
// validates: its options to coerce, fill in defaults and remove fields would all guess. A hook loads this file only if
// the validator cache misses.
import { _, Ajv, type CodeKeywordDefinition, type KeywordCxt, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import standalone from "ajv/dist/standalone/index.js";
import { RecentMap } from "../../util/recent-map.ts";
import { dig, isRecord, textOf, unlessThrown } from "../../util/values.ts";
import { MAX_SUBSCHEMAS, Uncheckable } from "../errors.ts";
import { ANYTHING, UNREADABLE, type Validators } from "../tools.ts";
import type { JsonSchema } from "../types.ts";
import { defaultOf, guard } from "./runtime.ts";
import { isOldDraft, type Subschema, subschemas } from "./subschema.ts";
import { SchemaView } from "./view.ts";

export interface CompiledSchema extends Validators {
  /** The validator's source code, which `reviveValidator` can load. */
  sourceAt(pointer: string): string;
}

type Dialect = new (options: Options) => Ajv;

const ROOT = "tool";
const NO_CODE_GENERATION = "this runtime forbids code generation from strings (`new Function`), which validation needs";
const REFERENCE_KEYWORDS = ["$ref", "$dynamicRef", "$recursiveRef"];

/** The dialects to try, in order. Many schemas name none, or name one but write `items` as another does. */
function dialectsFor(schema: JsonSchema): Dialect[] {
  if (isOldDraft(schema)) return [Ajv];
  return String(dig(schema, "$schema")).includes("2019-09") ? [Ajv2019] : [Ajv2020, Ajv2019];
}

/** Our keyword for OpenAPI's `nullable`. Ajv's own adds null to `type` only, and not to an `enum` or a `$ref`. */
const OR_NULL = "x-or-null";

const EXCLUSIVE_BOUNDS = { exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" };

/** A copy of the schema, without what Ajv would fail on or misread. Every subschema keeps its pointer. */
function prepareForAjv(schema: JsonSchema): JsonSchema {
  const copy: JsonSchema = JSON.parse(JSON.stringify(schema));
  for (const { schema: part } of subschemas(copy)) {
    const keywords = part as Record<string, unknown>;
    delete keywords.id;
    delete keywords.$async;
    // Ajv checks `type` even where it ignores every other keyword beside a `$ref`.
    if (keywords.$ref !== undefined && isOldDraft(copy)) delete keywords.type;
    if (keywords.nullable === true) keywords[OR_NULL] = true;
    if (keywords.nullable !== true || keywords.type === undefined) delete keywords.nullable;
    // Draft 4 and OpenAPI 3.0 make a bound exclusive with a flag.
    for (const [exclusive, bound] of Object.entries(EXCLUSIVE_BOUNDS)) {
      if (keywords[exclusive] === true && keywords[bound] !== undefined) keywords[exclusive] = keywords[bound];
      else if (typeof keywords[exclusive] === "boolean") delete keywords[exclusive];
    }
    // Ajv skips a property of this name, and would refuse it as unknown.
    const proto = dig(keywords.properties, "__proto__");
    if (proto !== undefined)
      keywords.patternProperties = { ...(keywords.patternProperties as object), "^__proto__$": proto };
  }
  return copy;
}

/** Under `if` and `not`, `required` asks whether a field was sent, and does not demand it. */
const IN_A_CONDITION = /(?<!\/properties)\/(?:if|not)(?:\/|$)/;

/** The lists of names that a subschema requires, always or along with another field. */
function requiredLists({ keywords }: Subschema): unknown[][] {
  const dependents = keywords.dependentRequired ?? keywords.dependencies;
  return [keywords.required, ...(isRecord(dependents) ? Object.values(dependents) : [])].filter(Array.isArray);
}

/**
 * Edits `schema` so that it requires no field that has a default. Reports whether that changed a branch of a `oneOf`. A
 * valid call may then fit more than one branch, so `oneOf` has to count as `anyOf`.
 */
function stopRequiringDefaults(schema: JsonSchema): { touchedOneOf: boolean } {
  const view = new SchemaView({ ...ANYTHING, schema });
  const schemas = [...subschemas(schema)].flatMap(({ pointer }) => view.at(pointer));
  const touched = new Set<Subschema>();
  for (const outer of schemas.some(({ keywords }) => "default" in keywords) ? schemas : []) {
    for (const inner of view.possibleParts([outer]).filter(({ pointer }) => !IN_A_CONDITION.test(pointer))) {
      for (const names of requiredLists(inner)) {
        const parts = view.appliedParts([outer, inner]);
        const needed = names.filter((name) => !view.hasDefault(parts, String(name)));
        if (needed.length < names.length) touched.add(inner);
        names.splice(0, names.length, ...needed);
      }
    }
  }
  const oneOfs = touched.size > 0 ? schemas.filter(({ keywords }) => keywords.oneOf !== undefined) : [];
  return { touchedOneOf: view.possibleParts(view.unions(oneOfs).flat()).some((subschema) => touched.has(subschema)) };
}

/** Makes null skip all later keywords. This works because Ajv nests each keyword's code in the previous one's `if`. */
function skipRestForNull({ gen, data, parentSchema }: KeywordCxt): void {
  if (parentSchema[OR_NULL]) gen.if(_`${data} !== null`);
}

function createAjv(Dialect: Dialect, meta: boolean, oneOfAsAnyOf: boolean): Ajv {
  const ajv = new Dialect({
    meta,
    validateSchema: false,
    strict: false,
    logger: false,
    validateFormats: false,
    ownProperties: true,
    ignoreKeywordsWithRef: Dialect === Ajv,
    // 0.07 is a multiple of 0.01, though not in binary.
    multipleOfPrecision: 6,
    code: {
      source: true,
      optimize: false,
      regExp: Object.assign((source: string) => guard.pattern(source), { code: "self.guard.pattern" }),
    },
  });
  ajv.addKeyword({ keyword: OR_NULL, before: "type", code: skipRestForNull });
  if (oneOfAsAnyOf)
    ajv.removeKeyword("oneOf").addKeyword({ ...(ajv.getKeyword("anyOf") as CodeKeywordDefinition), keyword: "oneOf" });
  // Only references can make validation run without bound, so each one checks the time limit.
  for (const keyword of REFERENCE_KEYWORDS) {
    const definition = ajv.getKeyword(keyword) as CodeKeywordDefinition | false;
    if (!definition) continue;
    ajv.removeKeyword(keyword).addKeyword({
      keyword,
      schemaType: "string",
      before: "type",
      code(context): void {
        context.gen.code(_`self.guard.tick()`);
        // In the old drafts this is the only keyword that Ajv runs.
        skipRestForNull(context);
        definition.code(context);
      },
    });
  }
  ajv.removeKeyword("uniqueItems").addKeyword({
    keyword: "uniqueItems",
    type: "array",
    schemaType: "boolean",
    error: { message: "must not have duplicate items" },
    code(context): void {
      if (context.schema) context.pass(_`self.guard.allDistinct(${context.data})`);
    },
  });
  return Object.assign(ajv, { guard });
}

function load(schema: JsonSchema): Ajv {
  const reason = textOf(dig(schema, UNREADABLE));
  if (reason) throw new Error(reason);
  if ([...subschemas(schema)].length > MAX_SUBSCHEMAS) throw new Error(`it has more than ${MAX_SUBSCHEMAS} subschemas`);
  const cleaned = prepareForAjv(schema);
  const { touchedOneOf } = stopRequiringDefaults(cleaned);
  // A meta-schema takes longer to compile than the whole hook may run, so it is added only when referred to.
  const meta = /"\$ref":"https?:\/\/json-schema\.org\//.test(JSON.stringify(cleaned));
  let failure: unknown;
  for (const Dialect of dialectsFor(schema)) {
    try {
      const ajv = createAjv(Dialect, meta, touchedOneOf).addSchema(cleaned, ROOT);
      ajv.getSchema(ROOT);
      return ajv;
    } catch (error) {
      failure ??= error;
    }
  }
  throw failure;
}

/** Compiles each part of the schema when it is first asked for. Never fetches a remote reference. */
export function compileSchema(schema: JsonSchema): CompiledSchema {
  let ajv: Ajv | undefined;
  let unusable: Uncheckable | undefined;
  const compiled = new Map<string, ValidateFunction>();
  const at = (pointer: string): ValidateFunction => {
    let validate = compiled.get(pointer);
    if (validate) return validate;
    if (unusable) throw unusable;
    try {
      ajv ??= load(schema);
      const fragment = pointer.split("/").map(encodeURIComponent).join("/");
      validate = ajv.getSchema(pointer ? `${ROOT}#${fragment}` : ROOT) as ValidateFunction | undefined;
      if (!validate) throw new Error(`nothing at ${pointer}`);
    } catch (error) {
      const reason =
        error instanceof EvalError ? NO_CODE_GENERATION : `the schema cannot be used: ${(error as Error).message}`;
      const failure = new Uncheckable(reason, { cause: "schema" });
      if (!ajv) unusable = failure;
      throw failure;
    }
    compiled.set(pointer, validate);
    return validate;
  };
  return {
    schema,
    at,
    sourceAt(pointer: string): string {
      const validate = at(pointer);
      return defaultOf(standalone)(ajv as Ajv, validate);
    },
  };
}

/** A compiled schema takes about 100 KB, plus many times its text's size, so the cache limits both count and size. */
const KEPT_SCHEMAS = 256;
const KEPT_CHARACTERS = 512 * 1024;
/** The cache, keyed by the schema's text. The least recently used entry comes first. */
const recent = new RecentMap<string, CompiledSchema>(KEPT_SCHEMAS);

function makeRoomFor(key: string): void {
  let characters = key.length;
  for (const kept of [...recent.keys()].reverse()) {
    characters += kept.length;
    if (characters > KEPT_CHARACTERS) recent.delete(kept);
  }
}

/** `compileSchema` with a cache, for a long-lived process that meets the same schemas again and again. */
export function compileOnce(schema: JsonSchema): CompiledSchema {
  const key = unlessThrown(() => JSON.stringify(schema));
  // The schema is cyclic or too deep. Its validators will throw `Uncheckable` when they are used.
  if (key === undefined) return compileSchema(schema);
  if (!recent.has(key)) makeRoomFor(key);
  // Compiled from the text, so that a caller who edits its schema later cannot change the cached entry.
  const compiled = recent.get(key) ?? compileSchema(JSON.parse(key));
  recent.set(key, compiled);
  return compiled;
}
