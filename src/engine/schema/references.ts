import type { JsonSchema } from "../types.ts";
import { subschemas } from "./walk.ts";

const DEFAULT_BASE = "schema://tool/root";

function resolveUri(reference: string, base: string): string {
  if (reference.startsWith("#")) return base + reference;
  return URL.canParse(reference, base) ? new URL(reference, base).href : reference;
}

/** Finds the pointer that a reference leads to. Ajv knows too, but is not loaded when its validators are cached. */
export function referenceResolver(root: JsonSchema): (reference: string, from: string) => string | undefined {
  const pointers = new Map<string, string>([[DEFAULT_BASE, ""]]);
  const bases = new Map<string, string>([["", DEFAULT_BASE]]);
  const baseAt = (pointer: string): string => bases.get(pointer) ?? baseAt(pointer.slice(0, pointer.lastIndexOf("/")));

  for (const { schema, pointer } of subschemas(root)) {
    if (typeof schema.$id === "string") {
      const uri = resolveUri(schema.$id, baseAt(pointer)).replace(/#$/, "");
      pointers.set(uri, pointer);
      if (!uri.includes("#")) bases.set(pointer, uri);
    }
    for (const anchor of [schema.$anchor, schema.$dynamicAnchor]) {
      if (typeof anchor === "string") pointers.set(`${baseAt(pointer)}#${anchor}`, pointer);
    }
  }

  return (reference, from) => {
    const uri = resolveUri(reference, baseAt(from));
    const [document = "", fragment = ""] = uri.split("#");
    if (fragment !== "" && !fragment.startsWith("/")) return pointers.get(uri);
    const start = pointers.get(document);
    return start === undefined ? undefined : start + decodeURIComponent(fragment);
  };
}
