import { type Field, type Grammar, NAME, tag } from "../grammar.ts";

/** The token that stands before every tag. */
const NAMESPACE = "]<]minimax[>[";
const PREFIX = NAMESPACE.replace(/[[\]]/g, "\\$&");
const ELEMENT = new RegExp(`^<(/?)(${NAME})>`);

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

export const minimaxM3: Grammar = {
  family: "minimax",
  tags: [
    tag(["open"], `${PREFIX}<tool_call>`),
    tag(["call", "end"], `${PREFIX}<invoke name="(?<tool>${NAME})">`, { until: `${PREFIX}</invoke>` }),
    tag(["close"], `${PREFIX}</tool_call>`),
  ],
  readCall({ groups, body }) {
    const fields = readElements(body);
    return fields && { tool: groups.tool ?? "", arguments: fields };
  },
};
