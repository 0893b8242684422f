import { isPath } from "../fields.ts";
import { withoutAutolinks } from "../links.ts";
import { mapText } from "../map-tree.ts";
import { canShow } from "../markers.ts";
import type { Change } from "../types.ts";
import type { CallRule } from "./rule.ts";

const SHOWN_PATH_LENGTH = 300;

export const autolink: CallRule<"autolink"> = {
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
        changes.push({
          rule: "autolink",
          path,
          detail: `sent with a Markdown link; the field takes a plain path${shown}`,
        });
        return plain;
      },
    });
    return changes.length > 0 ? { node, changes } : undefined;
  },
};
