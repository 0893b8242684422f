import { isRecord } from "../../util/values.ts";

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
    if (key === "__proto__" || !plainlyFits(propertyNames, key) || !plainlyFits(part, value[key])) return false;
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
      return !Array.isArray(value) || value.every((item) => plainlyFits(rule, item));
    case "anyOf":
      return Array.isArray(rule) && rule.some((branch) => plainlyFits(branch, value));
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
export function plainlyFits(schema: unknown, value: unknown): boolean {
  if (!isRecord(schema)) return schema === true;
  for (const keyword in schema) if (!meets(keyword, schema[keyword], value)) return false;
  return !isRecord(value) || membersFit(schema, value);
}
