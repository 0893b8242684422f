// `schemas add`: finds the tool definitions in a document, and stores their schemas.
import { compileSchema } from "../../engine/schema/compile.ts";
import type { JsonSchema } from "../../engine/types.ts";
import { dig, isRecord, textOf } from "../../util/values.ts";
import { cacheFolder, storeSchema } from "./directory.ts";
import { schemaOfTool } from "./tool-lists.ts";

/** A validator accepts any object as a schema, but one that has none of these is probably the wrong file. */
const SCHEMA_KEYWORDS = ["type", "properties", "required", "$schema", "$ref", "allOf", "anyOf", "oneOf"];

export interface ImportReport {
  added: { tool: string; names: string[] }[];
  skipped: { tool: string; reason: string }[];
}

const nameOf = (definition: unknown): string | undefined =>
  textOf(dig(definition, "function", "name") ?? dig(definition, "name"));

function isBareSchema(document: unknown): boolean {
  if (!isRecord(document) || document.type === "function") return false;
  return Object.keys(document).length === 0 || SCHEMA_KEYWORDS.some((keyword) => Object.hasOwn(document, keyword));
}

/** The tool definitions in a document. A bare schema takes `bareName`. */
export function definitionsIn(document: unknown, bareName: string | undefined): unknown[] {
  const content = dig(document, "result") ?? document;
  const list = dig(content, "tools") ?? dig(content, "functions") ?? content;
  if (Array.isArray(list)) return list;
  if (schemaOfTool(content)) return [content];
  if (!isBareSchema(content))
    throw new Error("not a JSON Schema, a tool's definition, an MCP tools/list result or a list of tools");
  if (bareName === undefined) throw new Error("a bare schema does not name its tool; give --name");
  return [{ name: bareName, inputSchema: content }];
}

function whyUnusable(schema: JsonSchema): string | undefined {
  try {
    compileSchema(schema).at("");
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** Stores each usable schema under every name that `namesFor` gives its tool. */
export function importTools(
  definitions: readonly unknown[],
  source: string,
  namesFor: (tool: string) => string[],
): ImportReport {
  const report: ImportReport = { added: [], skipped: [] };
  const usable: { tool: string; schema: JsonSchema; names: string[] }[] = [];
  const schemasByName = new Map<string, Set<string>>();
  for (const [index, definition] of definitions.entries()) {
    const [tool = nameOf(definition) ?? `entry ${index + 1}`, schema] = schemaOfTool(definition) ?? [];
    const reason = schema === undefined ? "it needs both a name and an input schema" : whyUnusable(schema);
    if (reason !== undefined) report.skipped.push({ tool, reason });
    if (reason !== undefined || schema === undefined) continue;
    const names = namesFor(tool);
    usable.push({ tool, schema, names });
    for (const name of names)
      schemasByName.set(name, (schemasByName.get(name) ?? new Set()).add(JSON.stringify(schema)));
  }
  // Under a name that two tools share, either schema would be wrong for the other tool's calls.
  const isShared = (name: string): boolean => schemasByName.get(name)?.size !== 1;
  for (const { tool, schema, names } of usable) {
    const [free, shared] = [names.filter((name) => !isShared(name)), names.filter(isShared)];
    for (const name of free) storeSchema(cacheFolder(), name, schema, source);
    if (free.length > 0) report.added.push({ tool, names: free });
    if (shared.length > 0)
      report.skipped.push({ tool, reason: `a tool with another schema is also called ${shared.join(" and ")}` });
  }
  return report;
}
