// Finds the file that a path means, where its name differs only in spaces, quote marks or Unicode form.
import { straightQuotes } from "../edits/text.ts";

// Code points are used in place of script names, whose tables would slow the start of every hook.
const CJK = "\\u3001-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af\\uf900-\\ufaff\\uff00-\\uffef";
const SPACE_BESIDE_CJK = new RegExp(`(?<=[${CJK}]) (?=[!-~])|(?<=[!-~]) (?=[${CJK}])`, "g");
/** Spaces, quote marks and non-ASCII characters. A name without them has only one spelling. */
const MAY_BE_MISSPELT = /[^!#-&(-~]/;

const normaliseName = (name: string): string =>
  straightQuotes(name.normalize()).replace(/\s/g, " ").replace(SPACE_BESIDE_CJK, "");

/** The file system. Paths are given in the same form as the sent one, relative or absolute. */
export interface Folders {
  exists(path: string): boolean;
  list(folder: string): readonly string[];
}

/** The real path for one that does not exist, if each missing name has exactly one other spelling in its folder. */
export function respeltPath(sent: string, folders: Folders): string | undefined {
  if (!MAY_BE_MISSPELT.test(sent) || folders.exists(sent)) return undefined;
  let path = "";
  for (const part of sent.split(/([\\/])/)) {
    if (!MAY_BE_MISSPELT.test(part) || folders.exists(path + part)) path += part;
    else {
      const wanted = normaliseName(part);
      const [name, another] = folders.list(path || ".").filter((entry) => normaliseName(entry) === wanted);
      if (name === undefined || another !== undefined) return undefined;
      path += name;
    }
  }
  return folders.exists(path) ? path : undefined;
}
