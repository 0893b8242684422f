// Prints calls as each maker's chat template does.

const bare = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const each = (items, print, between = "") => items.map(print).join(between);
const pairs = (value, print) => each(Object.entries(value), ([key, inner]) => print(key, inner));

const dsml = (token, block) => (calls) =>
  `<${token}${block}>\n${each(
    calls,
    ({ name, value }) =>
      `<${token}invoke name="${name}">\n${pairs(
        value,
        (key, inner) =>
          `<${token}parameter name="${key}" string="${typeof inner === "string"}">${bare(inner)}</${token}parameter>\n`,
      )}</${token}invoke>\n`,
  )}</${token}${block}>`;

const deepseekTokens = (print) => (calls) =>
  `<｜tool▁calls▁begin｜>${each(calls, (call) => `<｜tool▁call▁begin｜>${print(call)}<｜tool▁call▁end｜>`)}<｜tool▁calls▁end｜>`;

const python = (value) => (typeof value === "boolean" ? (value ? "True" : "False") : bare(value));

const glm = (gap) => (calls) =>
  each(
    calls,
    ({ name, value }) =>
      `<tool_call>${name}${gap}${pairs(value, (key, inner) => `<arg_key>${key}</arg_key>${gap}<arg_value>${bare(inner)}</arg_value>${gap}`)}</tool_call>`,
    gap,
  );

const k3 = (name, attributes, inside) => `<|open|>${name}${attributes}<|sep|>${inside}<|close|>${name}<|sep|>`;

const NS = "]<]minimax[>[";
function elements(value) {
  if (Array.isArray(value)) return each(value, (item) => `${NS}<item>${elements(item)}${NS}</item>`);
  if (typeof value !== "object") return String(value);
  return pairs(value, (key, inner) => `${NS}<${key}>${elements(inner)}${NS}</${key}>`);
}

const harmony = (header) => (calls) =>
  each(calls, ({ name, value }) => `${header(`to=functions.${name}`)}<|message|>${JSON.stringify(value)}`, "<|call|>");

function gemma(value, delimiter) {
  if (typeof value === "string") return delimiter + value + delimiter;
  if (Array.isArray(value)) return `[${each(value, (item) => gemma(item, delimiter), ",")}]`;
  if (typeof value !== "object") return String(value);
  return `{${each(Object.entries(value), ([key, inner]) => `${key}:${gemma(inner, delimiter)}`, ",")}}`;
}

const mistral = (between) => (calls) =>
  each(calls, ({ name, value }) => `[TOOL_CALLS]${name}${between}${JSON.stringify(value)}`);

function literal(value) {
  if (typeof value === "string") return `'${value.replace(/['\\]/g, "\\$&").replaceAll("\n", "\\n")}'`;
  if (Array.isArray(value)) return `[${each(value, literal, ", ")}]`;
  if (typeof value !== "object") return python(value);
  return `{${each(Object.entries(value), ([key, inner]) => `'${key}': ${literal(inner)}`, ", ")}}`;
}

const keywords = (value) => each(Object.entries(value), ([key, inner]) => `${key}=${literal(inner)}`, ", ");

const hunyuan = (suffix, separator) => (calls) => {
  const element = (name, inside) => `<${name}${suffix}>${inside}</${name}${suffix}>`;
  const field = (key, inner) => `${element("arg_key", key)}\n${element("arg_value", bare(inner))}\n`;
  const call = ({ name, value }) => `${element("tool_call", `${name}${separator}\n${pairs(value, field)}`)}\n`;
  return element("tool_calls", `\n${each(calls, call)}`);
};

const invoke = (prefix, { name, value }) =>
  `<${prefix}:invoke name="${name}">\n${pairs(value, (key, inner) => `<${prefix}:parameter name="${key}">${bare(inner)}</${prefix}:parameter>\n`)}</${prefix}:invoke>`;

/** Calls with no tag. */
export const BARE = {
  JSON: (calls) => each(calls, ({ name, value }) => JSON.stringify({ name, parameters: value }), "; "),
  "JSON list": (calls) => JSON.stringify(calls.map(({ name, value }) => ({ name, arguments: value, id: "a1B2c3D4e" }))),
  "Python list": (calls) => `[${each(calls, ({ name, value }) => `${name}(${keywords(value)})`, ", ")}]`,
};

/** Each is `[model, print]`. */
export const TEMPLATES = {
  "DSML of V3.2": ["deepseek-v3.2", dsml("｜DSML｜", "function_calls")],
  "DSML of V4": ["deepseek-v4", dsml("｜DSML｜", "tool_calls")],
  "DSML of V4.1": ["deepseek-v4.1", dsml("｜DSML｜ ", "calls")],
  "DSML with doubled bars": ["deepseek-v4", dsml("｜｜DSML｜｜", "tool_calls")],
  "DSML with ASCII bars": ["deepseek-v4", dsml("|DSML|", "tool_calls")],
  "DeepSeek V3": [
    "deepseek-r1",
    deepseekTokens(({ name, value }) => `function<｜tool▁sep｜>${name}\n\`\`\`json\n${JSON.stringify(value)}\n\`\`\``),
  ],
  "DeepSeek V3.1": [
    "deepseek-v3.1",
    deepseekTokens(({ name, value }) => `${name}<｜tool▁sep｜>${JSON.stringify(value)}`),
  ],
  "Qwen XML": [
    "qwen3-coder",
    (calls) =>
      each(
        calls,
        ({ name, value }) =>
          `<tool_call>\n<function=${name}>\n${pairs(value, (key, inner) => `<parameter=${key}>\n${python(inner)}\n</parameter>\n`)}</function>\n</tool_call>`,
        "\n",
      ),
  ],
  "Qwen JSON": [
    "qwen3-32b",
    (calls) =>
      each(
        calls,
        ({ name, value }) => `<tool_call>\n${JSON.stringify({ name, arguments: value })}\n</tool_call>`,
        "\n",
      ),
  ],
  "GLM 4.6": ["glm-4.6", glm("\n")],
  "GLM 5": ["glm-5", glm("")],
  "Kimi K2": [
    "kimi-k2",
    (calls) =>
      `<|tool_calls_section_begin|>${each(
        calls,
        ({ name, value }, index) =>
          `<|tool_call_begin|>functions.${name}:${index}<|tool_call_argument_begin|>${JSON.stringify(value)}<|tool_call_end|>`,
      )}<|tool_calls_section_end|>`,
  ],
  "Kimi K3": [
    "kimi-k3",
    (calls) =>
      k3(
        "tools",
        "",
        each(calls, ({ name, value }, index) =>
          k3(
            "call",
            ` tool="${name}" index="${index + 1}"`,
            pairs(value, (key, inner) =>
              k3("argument", ` key="${key}" type="${Array.isArray(inner) ? "array" : typeof inner}"`, bare(inner)),
            ),
          ),
        ),
      ),
  ],
  "MiniMax M2": [
    "minimax-m2",
    (calls) =>
      `<minimax:tool_call>\n${each(
        calls,
        ({ name, value }) =>
          `<invoke name="${name}">\n${pairs(value, (key, inner) => `<parameter name="${key}">${bare(inner)}</parameter>\n`)}</invoke>\n`,
      )}</minimax:tool_call>`,
  ],
  "MiniMax M3": [
    "minimax-m3",
    (calls) =>
      `${NS}<tool_call>\n${each(calls, ({ name, value }) => `${NS}<invoke name="${name}">${elements(value)}${NS}</invoke>\n`)}${NS}</tool_call>`,
  ],
  MiMo: [
    "XiaomiMiMo/MiMo-V2-Flash",
    (calls) =>
      each(
        calls,
        ({ name, value }) =>
          `<tool_call><function=${name}>${pairs(value, (key, inner) => `<parameter=${key}>${bare(inner)}</parameter>`)}</function></tool_call>`,
      ),
  ],
  Harmony: ["gpt-oss-120b", harmony((to) => `<|channel|>commentary ${to} <|constrain|>json`)],
  "Harmony with the recipient first": [
    "gpt-oss:20b",
    harmony((to) => `<|start|>assistant ${to}<|channel|>commentary json`),
  ],
  "Gemma 4": [
    "gemma-4-31b-it",
    (calls) => each(calls, ({ name, value }) => `<|tool_call>call:${name}${gemma(value, '<|"|>')}<tool_call|>`),
  ],
  FunctionGemma: [
    "functiongemma-270m-it",
    (calls) =>
      each(
        calls,
        ({ name, value }) => `<start_function_call>call:${name}${gemma(value, "<escape>")}<end_function_call>`,
      ),
  ],
  "Mistral's list": ["mistral-nemo", (calls) => `[TOOL_CALLS] ${BARE["JSON list"](calls)}`],
  "Mistral with ids": ["mistral-small-3.2", mistral("[CALL_ID]a1B2c3D4e[ARGS]")],
  "Mistral with no separator": ["magistral-small", mistral("")],
  Devstral: ["devstral-small-2507", mistral("[ARGS]")],
  "Llama's JSON": ["llama-3.3-70b", (calls) => `<|python_tag|>${BARE.JSON(calls)}`],
  "Llama's function tag": [
    "llama3.1:8b",
    (calls) => each(calls, ({ name, value }) => `<function=${name}>${JSON.stringify(value)}</function>`),
  ],
  Hy3: ["tencent/Hy3", hunyuan(":opensource", "<tool_sep:opensource>")],
  "Hy3's preview": ["hunyuan-3-preview", hunyuan("", "<tool_sep>")],
  Hy4: ["hy4", hunyuan("", "")],
  LFM2: ["LFM2-8B-A1B", (calls) => `<|tool_call_start|>${BARE["Python list"](calls)}<|tool_call_end|>`],
  "LFM2's JSON": ["lfm2.5", (calls) => `<|tool_call_start|>${BARE["JSON list"](calls)}<|tool_call_end|>`],
  Cohere: [
    "command-a-plus",
    (calls) =>
      `<|START_ACTION|>${JSON.stringify(calls.map(({ name, value }, at) => ({ tool_call_id: `${at}`, tool_name: name, parameters: value })))}<|END_ACTION|>`,
  ],
  "Step 3": [
    "stepfun-ai/step3",
    (calls) =>
      `<｜tool_calls_begin｜>\n${each(calls, (call) => `<｜tool_call_begin｜>function<｜tool_sep｜>${invoke("steptml", call)}<｜tool_call_end｜>\n`)}<｜tool_calls_end｜>`,
  ],
  Muse: [
    "muse-glimmer",
    (calls) =>
      each(
        calls,
        (call) =>
          `<|start|>assistant to=${call.name}<|message|><atem:function_calls>\n${invoke("atem", call)}\n</atem:function_calls>`,
        "<|eom|>",
      ),
  ],
  Inkling: [
    "inkling",
    (calls) =>
      each(
        calls,
        ({ name, value }) =>
          `<|message_model|>${name}<|content_invoke_tool_json|>${JSON.stringify({ name, args: value })}<|end_message|>`,
      ),
  ],
  "Qwen 4": ["Qwen/Qwen4-27B", (calls) => TEMPLATES["Qwen XML"][1](calls)],
  "Llama's Python list": ["Llama-4-Scout", (calls) => `<|python_start|>${BARE["Python list"](calls)}`],
};
