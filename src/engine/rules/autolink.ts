// Turns a path that was written as a Markdown link, such as `/x/[a.md](http://a.md)`, back into the path.
import { unlessThrown } from "../../util/values.ts";
import { canShow } from "../families/markers.ts";
import { mapText } from "../json/tree.ts";
import { isPath } from "../names.ts";
import type { Change } from "../types.ts";
import type { CallRule } from "./rule.ts";

/** An image, `![a](a)`, does not count: its `!` would stay in the path. */
const LINK = /(?<!!)\[([^[\]]{1,1024})\]\(((?:[^()]|\([^()]{0,64}\)){1,1024})\)/g;
/** One slash is enough, because Claude Code normalises a path before hooks see it. */
const WEB_SCHEME = /^https?:\/\/?/i;

function linksToItself(text: string, target: string): boolean {
  // Without a scheme or a dot, `[id](id)` could be a folder of a web framework.
  if (text === target) return /[./]/.test(text);
  const bare = target.replace(WEB_SCHEME, "").replace(/^file:(?:\/\/)?/i, "");
  // An autolinker takes `README.md` for a host name, and may lower its case.
  const forms = WEB_SCHEME.test(target) ? [text, text.toLowerCase()] : [text];
  const decoded = unlessThrown(() => decodeURI(bare)) ?? bare;
  return [bare, decoded].some((found) => forms.some((form) => found === form || found === `${form}/`));
}

/** Replaces each Markdown link that points to its own text by that text. A link that is a word of a sentence stays. */
export function withoutAutolinks(path: string): string {
  const startsAsPath = /^[^\s[]*[/\\]/.test(path);
  return path.replace(LINK, (link, text: string, target: string, at: number) => {
    const end = at + link.length;
    const isWord = /\s/.test(path.charAt(at - 1)) || /^[.,;:!?]?\s+\S/.test(path.slice(end, end + 8));
    return linksToItself(text, target) && (!isWord || (startsAsPath && WEB_SCHEME.test(target))) ? text : link;
  });
}

const SHOWN_PATH_LENGTH = 300;

export const autolink: CallRule = {
  name: "autolink",
  cause: "held a Markdown link",
  lesson: "send a plain path, not a Markdown link",
  problem: "marker",
  editsText: true,
  stage: "after",
  apply(root) {
    const changes: Change[] = [];
    const node = mapText(root, {
      value(text, name, path) {
        const plain = text.includes("](") && isPath(name, text) ? withoutAutolinks(text) : text;
        if (plain === text) return text;
        const shown = canShow(JSON.stringify(plain), SHOWN_PATH_LENGTH) ? `, ${JSON.stringify(plain)}` : "";
        const detail = `sent with a Markdown link; the field takes a plain path${shown}`;
        changes.push({ rule: "autolink", path, detail });
        return plain;
      },
    });
    return changes.length > 0 ? { node, changes } : undefined;
  },
};
