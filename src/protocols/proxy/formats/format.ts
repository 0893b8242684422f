import type { OfferedTool } from "../../../session/turn.ts";
import { dig, isRecord, listOf } from "../../../util/values.ts";
import type { JsonEdit } from "../../formats/json-edits.ts";
import type { Codec } from "../../stream/parts.ts";

export type JsonObject = Record<string, unknown>;

export interface PastCall {
  kind: "call";
  id: string;
  tool: string;
  /** JSON text, or the value itself where the format holds that. */
  arguments: unknown;
  replaceWith(tool: string, argumentText: string): JsonEdit[];
  remove(): JsonEdit;
}

export interface PastResult {
  kind: "result";
  id: string;
  /** Text, or a list of parts. */
  content: unknown;
  /** Only where the format has a flag for it. */
  failed?: boolean;
  withContent(content: unknown): JsonEdit;
  /** Turns it into words of the user, for when the model is not shown its call. */
  asUserText(text: string): JsonEdit;
}

export type PastEntry = PastCall | PastResult | { kind: "user"; content: unknown };

/** For the reply to one request, in whichever way it comes. */
export type Codecs = Record<"streamed" | "whole", Codec<JsonObject>>;

/** The requests of one API. Its replies are the business of a codec. */
export interface Format {
  /** How the path of a request for a reply ends. */
  route: string;
  /** The `type` of a part of a result that holds text. */
  textType: string;
  read(request: JsonObject): { tools: OfferedTool[]; history: PastEntry[]; codecs: Codecs };
}

/** The objects of a list, each with its index. */
export function objectsIn(list: unknown): [number, JsonObject][] {
  return [...listOf(list).entries()].filter((entry): entry is [number, JsonObject] => isRecord(entry[1]));
}

export function textIn(content: unknown): string {
  const texts = Array.isArray(content) ? content.map((part) => dig(part, "text")) : [content];
  return texts.filter((text) => typeof text === "string").join("\n");
}

export function namedTools(definitions: readonly unknown[], schemaKey: string): OfferedTool[] {
  return definitions.flatMap((definition) => {
    const name = dig(definition, "name");
    return typeof name === "string" ? { name, schema: dig(definition, schemaKey) ?? undefined } : [];
  });
}
