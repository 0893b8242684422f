import { callOfPairs, type Family, type Field, type Grammar, NAME, tag } from "./family.ts";

const nameAs = (group: string): string => String.raw`name=["']?(?<${group}>[^<>"'\n]{1,200})["']?`;

const m2: Grammar = {
  tags: () => [
    tag(["open"], "<minimax:tool_call>"),
    tag(["call"], `<invoke ${nameAs("tool")}>`),
    tag(["field"], `<parameter ${nameAs("key")}>`, { until: "</parameter>" }),
    tag(["end"], "</invoke>"),
    tag(["close"], "</minimax:tool_call>"),
  ],
  read: callOfPairs,
};

/** The token that stands before every tag of M3. */
const NAMESPACE = "]<]minimax[>[";
const PREFIX = String.raw`\]<\]minimax\[>\[`;
const ELEMENT = /^<(\/?)([^<>"\n]{1,200})>/;

/** Each field is an element of its own name, which holds either text or more elements. */
function readElements(body: string): Field[] | undefined {
  const [before = "", ...pieces] = body.split(NAMESPACE);
  const root = { key: "", text: before, fields: [] as Field[] };
  const open = [root];
  for (const piece of pieces) {
    const [whole, slash, key] = ELEMENT.exec(piece) ?? [];
    if (whole === undefined || key === undefined) return undefined;
    const text = piece.slice(whole.length);
    if (!slash) {
      open.push({ key, text, fields: [] });
      continue;
    }
    const [element, parent] = [open.pop(), open.at(-1)];
    if (element?.key !== key || !parent || text.trim() !== "") return undefined;
    const { fields, text: inner } = element;
    if (fields.length > 0 && inner.trim() !== "") return undefined;
    const isText = fields.length === 0 && inner !== "";
    parent.fields.push([key, isText ? { kind: "untyped", text: inner } : { kind: "elements", fields }]);
  }
  return open.length === 1 && before.trim() === "" ? root.fields : undefined;
}

const m3: Grammar = {
  tags: () => [
    tag(["open"], `${PREFIX}<tool_call>`),
    tag(["call", "end"], `${PREFIX}<invoke name="(?<tool>${NAME})">`, { until: `${PREFIX}</invoke>` }),
    tag(["close"], `${PREFIX}</tool_call>`),
  ],
  read({ groups, body }) {
    const fields = readElements(body);
    return fields && [{ tool: groups.tool ?? "", arguments: fields }];
  },
};

export const minimax: Family = {
  name: "minimax",
  models: ["minimax"],
  markers: String.raw`</?minimax:tool_call>|\]?<\]minimax\[>\[?(?:<[^<>\n]{0,120}>)?`,
  clues: ["minimax:tool_call>", "<]minimax[>"],
  closers: ["parameter", "invoke"],
  callMarkup: ["minimax:tool_call", "<invoke"],
  grammars: [m2, m3],
  framing: String.raw`\[e~\[`,
  reasoningTags: { open: "<mm:think>", close: "</mm:think>" },
};
