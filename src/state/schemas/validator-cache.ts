// Spares a hook the cost of loading Ajv's compiler, since it checks one payload and exits. Most calls pass a fast check
// of the common keywords, and for the others Ajv's generated code is cached on disk.

import { statSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { CompiledSchema } from "../../engine/schema/compile.ts";
import { reviveValidator } from "../../engine/schema/runtime.ts";
import type { Validate, Validators } from "../../engine/tools.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { fingerprint, readState, saveState } from "../../util/files.ts";
import { dig, isRecord, own, tryParse, unlessThrown } from "../../util/values.ts";
import { statePath } from "../config/environment.ts";

function hasType(value: unknown, type: unknown): boolean {
  if (type === "object") return isRecord(value);
  if (type === "string" || type === "boolean") return typeof value === type;
  if (type === "integer") return Number.isInteger(value);
  if (type === "number") return Number.isFinite(value);
  if (type === "array") return Array.isArray(value);
  if (type === "null") return value === null;
  return Array.isArray(type) && type.some((each) => hasType(value, each));
}

function membersFit(schema: Record<string, unknown>, value: Record<string, unknown>): boolean {
  const { properties = {}, additionalProperties = true, propertyNames = true, required = [] } = schema;
  if (!isRecord(properties) || !Array.isArray(required)) return false;
  for (const key of required) if (typeof key !== "string" || !Object.hasOwn(value, key)) return false;
  for (const key in value) {
    const part = Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
    if (key === "__proto__" || !passesFastCheck(propertyNames, key) || !passesFastCheck(part, value[key])) return false;
  }
  return true;
}

function withinBound(keyword: string, bound: number, value: unknown): boolean {
  switch (keyword) {
    case "minimum":
      return typeof value !== "number" || value >= bound;
    case "maximum":
      return typeof value !== "number" || value <= bound;
    case "exclusiveMinimum":
      return typeof value !== "number" || value > bound;
    case "exclusiveMaximum":
      return typeof value !== "number" || value < bound;
    case "minLength":
      // JSON Schema counts characters, and a character takes at most two UTF-16 units.
      return typeof value !== "string" || Math.ceil(value.length / 2) >= bound;
    case "maxLength":
      return typeof value !== "string" || value.length <= bound;
    case "minItems":
      return !Array.isArray(value) || value.length >= bound;
    case "maxItems":
      return !Array.isArray(value) || value.length <= bound;
    default:
      return false;
  }
}

function meets(keyword: string, rule: unknown, value: unknown): boolean {
  switch (keyword) {
    case "type":
      return hasType(value, rule);
    case "const":
      return rule === value;
    case "enum":
      return Array.isArray(rule) && rule.includes(value);
    case "items":
      return !Array.isArray(value) || value.every((item) => passesFastCheck(rule, item));
    case "anyOf":
      return Array.isArray(rule) && rule.some((branch) => passesFastCheck(branch, value));
    // These four are left to `membersFit`.
    case "properties":
    case "additionalProperties":
    case "propertyNames":
    case "required":
    // These never fail a call.
    case "$schema":
    case "default":
    case "description":
    case "examples":
    case "format":
    case "title":
      return true;
    default:
      return typeof rule === "number" && withinBound(keyword, rule, value);
  }
}

/**
 * A fast check that knows only the most common keywords, and saves most valid calls the cost of loading a validator.
 * `true` means that the value is valid. `false` only means that Ajv has to be asked.
 */
export function passesFastCheck(schema: unknown, value: unknown): boolean {
  if (!isRecord(schema)) return schema === true;
  for (const keyword in schema) if (!meets(keyword, schema[keyword], value)) return false;
  return !isRecord(value) || membersFit(schema, value);
}

const WRITABLE_BY_OTHERS = 0o022;

/** Identifies this binary, since another build of the same version may generate other code. */
function buildStamp(): string {
  // If the binary was replaced as it started, its path is gone. A random stamp then keeps it from using the cache.
  const stats = statSync(process.execPath, { throwIfNoEntry: false });
  return stats ? `${stats.size} ${stats.mtimeMs}` : `replaced ${Math.random()}`;
}

/** The file holds code that we run, so it is used only if nobody but this user could have written it. */
function readTrusted(path: string): unknown {
  try {
    const { uid, mode } = statSync(path);
    const trusted = process.platform === "win32" || (uid === process.getuid?.() && !(mode & WRITABLE_BY_OTHERS));
    return trusted ? tryParse(readState(path) ?? "") : undefined;
  } catch {
    return undefined;
  }
}

/** Validators from generated code in the state folder. Ajv's compiler loads only for a part that is not there yet. */
class StoredValidators implements Validators {
  private readonly path: string;
  private readonly ready = new Map<string, Validate>();
  private readonly unsaved: string[] = [];
  private code: Record<string, unknown> | undefined;
  private compiled: CompiledSchema | undefined;

  constructor(
    readonly schema: JsonSchema,
    private readonly text: string,
  ) {
    this.path = statePath("validators", `${fingerprint(text)}.json`);
  }

  at(pointer: string): Validate {
    if (pointer !== "") return this.load(pointer);
    // Most calls pass the fast check, and then not even the stored code is loaded.
    const validate: Validate = (value) => {
      if (passesFastCheck(this.schema, value)) return true;
      const full = this.load("");
      const fits = full(value);
      validate.errors = full.errors;
      return fits;
    };
    return validate;
  }

  save(): void {
    const { compiled, code } = this;
    if (!compiled || !code || this.unsaved.length === 0 || !isAbsolute(this.path)) return;
    for (const pointer of this.unsaved.splice(0)) code[pointer] = compiled.sourceAt(pointer);
    saveState(this.path, JSON.stringify({ version: buildStamp(), schema: this.text, code }));
  }

  private readCode(): Record<string, unknown> {
    // A relative state folder would lie inside whatever project the hook runs in.
    const stored = isAbsolute(this.path) ? readTrusted(this.path) : undefined;
    const isCurrent = dig(stored, "schema") === this.text && dig(stored, "version") === buildStamp();
    const code = isCurrent ? dig(stored, "code") : undefined;
    return isRecord(code) ? code : {};
  }

  private load(pointer: string): Validate {
    const validate = this.ready.get(pointer) ?? this.revive(pointer) ?? this.compile(pointer);
    this.ready.set(pointer, validate);
    return validate;
  }

  private revive(pointer: string): Validate | undefined {
    this.code ??= this.readCode();
    const source = own(this.code, pointer);
    // Damaged code is compiled afresh.
    return typeof source === "string" ? unlessThrown(() => reviveValidator(source)) : undefined;
  }

  private compile(pointer: string): Validate {
    // The engine is synchronous, so this cannot be an `import()`.
    const { compileSchema } =
      require("../../engine/schema/compile.ts") as typeof import("../../engine/schema/compile.ts");
    this.compiled ??= compileSchema(this.schema);
    const validate = this.compiled.at(pointer);
    this.unsaved.push(pointer);
    return validate;
  }
}

export class ValidatorCache {
  private readonly used = new Map<string, StoredValidators>();

  readonly validatorsFor = (schema: JsonSchema): Validators => {
    const text = JSON.stringify(schema);
    const validators = this.used.get(text) ?? new StoredValidators(schema, text);
    this.used.set(text, validators);
    return validators;
  };

  /** Keeps whatever had to be compiled, for the next run. */
  save(): void {
    for (const validators of this.used.values()) validators.save();
  }
}
