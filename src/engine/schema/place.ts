import { dig, isRecord, listOf, own } from "../../util/values.ts";
import type { Keywords } from "./subschemas.ts";

/** One subschema. A list of places stands for all of them at once. */
export interface Place {
  readonly pointer: string;
  readonly keywords: Keywords;
  /** The schema `false`. */
  readonly forbidden: boolean;
}

export type Places = readonly Place[];

export const keysOf = (value: unknown): string[] => (isRecord(value) ? Object.keys(value) : []);

export function allowedValues({ keywords }: Place): unknown[] | undefined {
  if (Object.hasOwn(keywords, "const")) return [keywords.const];
  return Array.isArray(keywords.enum) ? keywords.enum : undefined;
}

export function declaredNames(parts: Places): string[] {
  return [...new Set(parts.flatMap((part) => keysOf(part.keywords.properties)))];
}

export function declares(parts: Places, key: string): boolean {
  return parts.some(({ keywords }) => isRecord(keywords.properties) && Object.hasOwn(keywords.properties, key));
}

/** Given the object that was sent, also the names that its other fields make necessary. */
export function requiredNames(parts: Places, sent: Readonly<Record<string, unknown>> = {}): string[] {
  const namesIn = ({ keywords }: Place): unknown[] => {
    const dependents = keywords.dependentRequired ?? keywords.dependencies;
    const triggers = keysOf(dependents).filter((key) => (own(sent, key) ?? null) !== null);
    return [...listOf(keywords.required), ...triggers.flatMap((key) => listOf(dig(dependents, key)))];
  };
  return [...new Set(parts.flatMap(namesIn).map(String))];
}
