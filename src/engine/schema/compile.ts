// Compiles a tool's schema with Ajv. A hook loads this file only if the validator cache misses.

import { _, Ajv, type CodeKeywordDefinition, type KeywordCxt, type Options, type ValidateFunction } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import standalone from "ajv/dist/standalone/index.js";
import { dig } from "../../util/values.ts";
import { Declined, MAX_SUBSCHEMAS } from "../limits.ts";
import type { JsonSchema } from "../types.ts";
import { OR_NULL, prepareForAjv, stopRequiringDefaults } from "./prepare.ts";
import { defaultOf, guard } from "./runtime.ts";
import { isOldDraft, subschemas } from "./subschema.ts";
import { type Validators, whyUnreadable } from "./validators.ts";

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

/**
 * Makes null skip all later keywords. This works because Ajv nests each keyword's code inside the previous one's `if`.
 */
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
  const reason = whyUnreadable(schema);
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
  let unusable: Declined | undefined;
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
      const declined = new Declined(
        error instanceof EvalError ? NO_CODE_GENERATION : `the schema cannot be used: ${(error as Error).message}`,
        { cause: "schema" },
      );
      if (!ajv) unusable = declined;
      throw declined;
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

/**
 * A compiled schema takes about 100 KB, plus many times the size of its text, so the cache limits both count and size.
 */
const KEPT_SCHEMAS = 256;
const KEPT_CHARACTERS = 512 * 1024;
/** The cache, keyed by the schema's text. The least recently used entry comes first. */
const recent = new Map<string, CompiledSchema>();
let keptCharacters = 0;

function makeRoomFor(key: string): void {
  keptCharacters += key.length;
  for (const oldest of recent.keys()) {
    if (recent.size < KEPT_SCHEMAS && keptCharacters <= KEPT_CHARACTERS) return;
    recent.delete(oldest);
    keptCharacters -= oldest.length;
  }
}

/** `compileSchema` with a cache, for a long-lived process that meets the same schemas again and again. */
export function compileOnce(schema: JsonSchema): CompiledSchema {
  let key: string;
  try {
    key = JSON.stringify(schema);
  } catch {
    // The schema is cyclic or too deep. Its validators will throw `Declined` when they are used.
    return compileSchema(schema);
  }
  // Compiled from the text, so that a caller who edits its schema later cannot change the cached entry.
  const compiled = recent.get(key) ?? compileSchema(JSON.parse(key));
  if (!recent.delete(key)) makeRoomFor(key);
  recent.set(key, compiled);
  return compiled;
}
