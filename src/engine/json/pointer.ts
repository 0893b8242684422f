export function childPointer(parent: string, key: string | number): string {
  return `${parent}/${typeof key === "number" ? key : key.replaceAll("~", "~0").replaceAll("/", "~1")}`;
}

export function pointerKeys(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The name of the field at a pointer. An item has its list's name. */
export function nameAt(pointer: string): string {
  return pointerKeys(pointer).findLast((key) => !/^\d+$/.test(key)) ?? "";
}
