import { callOfPairs, type Family, type Grammar } from "./family.ts";
import { holdsFieldTag, qwen, qwenJson, qwenXml } from "./qwen.ts";

/** Qwen's tags with no line breaks between them, so one at the edge of a value belongs to the value. */
const compactXml: Grammar = {
  tags: qwenXml.tags,
  read: (call, fields) => (fields.some(holdsFieldTag) ? undefined : callOfPairs(call, fields)),
  isLikely: (tokens) => tokens.every(({ tag, start }, at) => tag.body === undefined || tokens[at - 1]?.end === start),
};

export const mimo: Family = {
  ...qwen,
  name: "mimo",
  models: ["mimo"],
  lookalikes: "[a-z]mimo|mimo[a-z]",
  grammars: [qwenJson, compactXml],
};
