import { dig, isRecord, listOf, own } from "../../util/values.ts";
import type { Keywords } from "./walk.ts";

/** One part of a schema. A list of them stands for all of them at once. */
export interface Subschema {
  readonly pointer: string;
  readonly keywords: Keywords;
  /** The schema `false`. */
  readonly forbidden: boolean;
}

export type Subschemas = readonly Subschema[];

export const keysOf = (value: unknown): string[] => (isRecord(value) ? Object.keys(value) : []);

export function allowedValues({ keywords }: Subschema): unknown[] | undefined {
  if (Object.hasOwn(keywords, "const")) return [keywords.const];
  return Array.isArray(keywords.enum) ? keywords.enum : undefined;
}

export function declaredNames(parts: Subschemas): string[] {
  return [...new Set(parts.flatMap((part) => keysOf(part.keywords.properties)))];
}

export function declares(parts: Subschemas, key: string): boolean {
  return parts.some(({ keywords }) => isRecord(keywords.properties) && Object.hasOwn(keywords.properties, key));
}

/** Given the object that was sent, also the names that its other fields make necessary. */
export function requiredNames(parts: Subschemas, sent: Readonly<Record<string, unknown>> = {}): string[] {
  const namesIn = ({ keywords }: Subschema): unknown[] => {
    const dependents = keywords.dependentRequired ?? keywords.dependencies;
    const triggers = keysOf(dependents).filter((key) => (own(sent, key) ?? null) !== null);
    return [...listOf(keywords.required), ...triggers.flatMap((key) => listOf(dig(dependents, key)))];
  };
  return [...new Set(parts.flatMap(namesIn).map(String))];
}
