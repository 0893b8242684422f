import type { Grammar } from "../grammar.ts";
import { deepseekDsml } from "./deepseek-dsml.ts";
import { deepseekV3 } from "./deepseek-v3.ts";
import { glm } from "./glm.ts";
import { kimiK2 } from "./kimi-k2.ts";
import { kimiK3 } from "./kimi-k3.ts";
import { minimaxM2 } from "./minimax-m2.ts";
import { minimaxM3 } from "./minimax-m3.ts";
import { qwenJson } from "./qwen-json.ts";
import { qwenXml } from "./qwen-xml.ts";

/** Three of these open with `<tool_call>`. Qwen's XML asks for nothing after that tag, so it comes last. */
export const GRAMMARS: readonly Grammar[] = [
  deepseekDsml,
  deepseekV3,
  kimiK2,
  kimiK3,
  minimaxM2,
  minimaxM3,
  glm,
  qwenJson,
  qwenXml,
];
