import { straightQuotes } from "../edits/text.ts";
import type { RuleInfo } from "./rule.ts";

export const pathSpelling: RuleInfo<"path-spelling"> = {
  name: "path-spelling",
  cause: "was spelt differently from the file's name",
  lesson: "copy a file's name exactly, with its spaces and quote marks",
  problem: "value",
  editsText: true,
};

// Code points in place of script names, whose tables would slow every hook's start.
const CJK = "\\u3001-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af\\uf900-\\ufaff\\uff00-\\uffef";
const SPACE_BESIDE_CJK = new RegExp(`(?<=[${CJK}]) (?=[!-~])|(?<=[!-~]) (?=[${CJK}])`, "g");
/** A name with none of these is spelt in only one way. */
const MAY_BE_MISSPELT = /[^!#-&(-~]/;

const foldName = (name: string): string =>
  straightQuotes(name.normalize()).replace(/\s/g, " ").replace(SPACE_BESIDE_CJK, "");

/** The file system, as it is seen through paths that are written like the sent one. */
export interface Folders {
  exists(path: string): boolean;
  list(folder: string): readonly string[];
}

/** For a path that does not exist: the one that does, if each missing name has exactly one other spelling there. */
export function respeltPath(sent: string, folders: Folders): string | undefined {
  if (!MAY_BE_MISSPELT.test(sent) || folders.exists(sent)) return undefined;
  let path = "";
  for (const part of sent.split(/([\\/])/)) {
    if (!MAY_BE_MISSPELT.test(part) || folders.exists(path + part)) path += part;
    else {
      const wanted = foldName(part);
      const [name, rival] = folders.list(path || ".").filter((entry) => foldName(entry) === wanted);
      if (name === undefined || rival !== undefined) return undefined;
      path += name;
    }
  }
  return folders.exists(path) ? path : undefined;
}
