// A call as each family of models prints it, for when the provider's parser lets it through as text.

const raw = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const each = (args, print) =>
  Object.entries(args)
    .map(([key, value]) => print(key, value))
    .join("");
const gemmaField = ([key, value]) => `${key}:${typeof value === "string" ? `<|"|>${value}<|"|>` : raw(value)}`;
const M3 = "]<]minimax[>[";

export const DSML = {
  model: "deepseek-v4-flash",
  print: (tool, args) =>
    `<｜DSML｜tool_calls>\n<｜DSML｜invoke name="${tool}">\n${each(
      args,
      (key, value) =>
        `<｜DSML｜parameter name="${key}" string="${typeof value === "string"}">${raw(value)}</｜DSML｜parameter>\n`,
    )}</｜DSML｜invoke>\n</｜DSML｜tool_calls>`,
};

export const GLM_PAIRS = {
  model: "glm-5",
  print: (tool, args) =>
    `<tool_call>${tool}${each(args, (key, value) => `<arg_key>${key}</arg_key><arg_value>${raw(value)}</arg_value>`)}</tool_call>`,
};

const GRAMMARS = [
  DSML,
  GLM_PAIRS,
  {
    model: "gpt-oss-120b",
    print: (tool, args) => `<|channel|>commentary to=functions.${tool} <|constrain|>json<|message|>${raw(args)}`,
  },
  {
    model: "gemma-4-31b-it",
    print: (tool, args) => `<|tool_call>call:${tool}{${Object.entries(args).map(gemmaField)}}<tool_call|>`,
  },
  { model: "llama-3.3-70b", print: (name, args) => `<|python_tag|>${raw({ name, parameters: args })}` },
  {
    model: "qwen3-coder",
    print: (tool, args) =>
      `<tool_call>\n<function=${tool}>\n${each(args, (key, value) => `<parameter=${key}>\n${raw(value)}\n</parameter>\n`)}</function>\n</tool_call>`,
  },
  {
    model: "kimi-k2",
    print: (tool, args) =>
      `<|tool_calls_section_begin|><|tool_call_begin|>functions.${tool}:0<|tool_call_argument_begin|>${raw(args)}<|tool_call_end|><|tool_calls_section_end|>`,
  },
  {
    model: "minimax-m3",
    print: (tool, args) =>
      `${M3}<tool_call>\n${M3}<invoke name="${tool}">${each(args, (key, value) => `${M3}<${key}>${raw(value)}${M3}</${key}>`)}${M3}</invoke>\n${M3}</tool_call>`,
  },
];

export const grammarOf = (model) => GRAMMARS.find((grammar) => grammar.model === model);

export const MARKUP =
  /<\|channel|\[TOOL_CALLS|<\|python_tag|DSML|tool_call>|<\|tool_call|<arg_key>|<invoke|<function=|<parameter|minimax\[/;
