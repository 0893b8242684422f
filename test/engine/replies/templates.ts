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
};
