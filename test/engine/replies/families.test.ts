import { expect, test } from "vitest";
import { freshCallId, namesKnownFamily } from "../../../src/engine/families/index.ts";
import { repairReply } from "../../../src/index.ts";
import { object } from "../tables.ts";

const tools = [
  { name: "run", schema: object({}) },
  { name: "write", schema: object({ text: { type: "string" } }) },
];
const check = (model, content) => repairReply({ content, tools, model });
const HEADER = "<|channel|>commentary to=functions.run";
const k3 = (key) =>
  `<|open|>tools<|sep|><|open|>call tool="run" index="1"<|sep|><|open|>argument key="${key}" type="string"<|sep|>&amp;<|close|>argument<|sep|><|close|>call<|sep|><|close|>tools<|sep|>`;
const compact = "<tool_call><function=write><parameter=text>\na\n</parameter></function></tool_call>";
const byLines = (text) =>
  `<tool_call>\n<function=write>\n<parameter=text>\n${text}\n</parameter>\n</function>\n</tool_call>`;
const ABOUT_TAGS = "Put <parameter=a> and </parameter> around it.";
const atem = (name) => `<atem:function_calls>\n<atem:invoke name="${name}">\n</atem:invoke>\n</atem:function_calls>`;
const inkling = (header) =>
  `<|message_model|>${header}<|content_invoke_tool_json|>{"name":"run","args":{}}<|end_message|>`;

test.for([
  ["gpt-oss", `${HEADER}<|message|>{"a":1}<|call|>`, '{"a":1}'],
  ["gpt-oss", `${HEADER}<|constrain|>json<|message|>{"a":"<|end"}<|end|>`, '{"a":"<|end"}'],
  ["gpt-oss", `${HEADER}<|channel|>commentary json<|message|>{}`, "{}"],
  ["gpt-oss", " to=functions.run<|channel|>analysis code<|message|>{}", "{}"],
  ["gpt-oss", `<|channel|>analysis<|message|>Look.<|end|><|start|>assistant${HEADER}<|message|>{}`, "{}"],
  [
    "gemma-4",
    "<|tool_call>call:run{a b:None, c:[1.50,true]}<tool_call|><|tool_response>",
    '{"a b":null, "c":[1.50,true]}',
  ],
  ["gemma-4", '<|tool_call>call:run{<|"|>a:b<|"|>:"c, d: None"}<tool_call|>', '{"a:b":"c, d: None"}'],
  ["gemma-4", '<|channel>thought\nLook.<channel|><|tool_call>call:run{a:<|"|>\\n<|"|>}<tool_call|>', '{"a":"\\\\n"}'],
  ["magistral", '[THINK]Look.[/THINK][TOOL_CALLS]run[ARGS]{"a":"}"}</s>', '{"a":"}"}'],
  ["llama-3.1", '<|python_tag|>{"type":"function","function":{"name":"run","arguments":"{}"}}<|eot_id|>', "{}"],
  ["llama-3.2", "<|python_tag|>[run(a=None, b=-1.5e3, c=[True,],)]<|eot_id|>", '{"a":null,"b":-1.5e3,"c":[true]}'],
  ["llama-4", '<|python_start|>[run(a="""x "]\ny""", b="")]<|python_end|>', '{"a":"x \\"]\\ny","b":""}'],
  ["llama-4", String.raw`<|python_start|>[run(a='\x41\u00e9\101\d', b=r'\n')]`, String.raw`{"a":"AéA\\d","b":"\\n"}`],
  ["kimi-k3", k3("a &quot;<b>&quot; &amp;quot;"), '{"a \\"<b>\\" &quot;":"&amp;"}'],
  ["kimi-k3", `Look.<|close|>think<|sep|><|open|>response<|sep|><|close|>response<|sep|>${k3("a")}`, '{"a":"&amp;"}'],
  ["ling-3.0", "<tool_call>run\n<arg_key>a</arg_key>\n<arg_value>b</arg_value>\n</tool_call><|role_end|>", '{"a":"b"}'],
  ["laguna", "Look.\n</think>\n<tool_call>run\n</tool_call>\n</assistant>", "{}"],
  ["gemma-4", '<|tool_call>call:run{a:<|"|>}<|"|>}', '{"a":"}"}'],
  ["mimo-v2", compact, '{"text":"\\na\\n"}'],
  ["qwen3", compact, '{"text":"a"}'],
  ["local-model", compact, '{"text":"\\na\\n"}'],
  ["local-model", compact.replaceAll("><", ">\n<"), '{"text":"a"}'],
  ["Qwen/Qwen4-27B", byLines(ABOUT_TAGS), JSON.stringify({ text: ABOUT_TAGS })],
  ["qwen-4b", compact, '{"text":"a"}'],
  ["hy4", "<tool_call>run<arg_key>a</arg_key><arg_value>b</arg_value></tool_call>", '{"a":"b"}'],
  ["hy3", "Look.</think:opensource><tool_call:opensource>run<tool_sep:opensource></tool_call:opensource>", "{}"],
  ["lfm2", "<|tool_call_start|>[run(from=true)]", '{"from":true}'],
  ["command-a", 'Look.<|END_THINKING|><|START_ACTION|>[{"tool_name":"run"}]<|END_ACTION|><|END_OF_TURN_TOKEN|>', "{}"],
  ["step3", '<steptml:invoke name="run"></steptml:invoke>', "{}"],
  ["muse-glimmer", ` to=run.run<|message|>${atem("run.run")}<|eot|>`, "{}"],
  ["muse-glimmer", ` to=self<|message|>Look.<|eom|><|start|>assistant to=run<|message|>${atem("run")}`, "{}"],
  ["inkling", `<|content_thinking|>Look.<|end_message|>${inkling("run")}<|content_model_end_sampling|>`, "{}"],
])("%s means one call by %j", ([model, content, text]) => {
  const { calls, confirm } = check(model, content);
  expect([calls.map((call) => call.arguments), confirm]).toEqual([[text], undefined]);
});

test.for([
  ["gpt-oss", `${HEADER}<|message|>{"a":[1<|call|>`],
  ["gpt-oss", `${HEADER}<|message|>ls -l<|call|>`],
  ["gpt-oss", "<|channel|>analysis to=browser.open<|message|>{}<|call|>"],
  ["gpt-oss", 'analysisLook.assistantcommentary to=functions.run json{"a":1}'],
  ["gemma-4", "<|tool_call>call:run{a:ls -l}<tool_call|>"],
  ["gemma-4", '<|tool_call>call:run{a:<|"|>ls}<tool_call|>'],
  ["gemma-4", '<|tool_call>run(a="ls")<tool_call|>'],
  ["devstral", 'run[ARGS]{"a":1}'],
  ["devstral", '[TOOL_CALLS]run[ARGS]{"a":1}}'],
  ["devstral", '[TOOL_CALLS]run[ARGS]{"a":"echo "}" b"}'],
  ["devstral", '[TOOL_CALLS]run[ARGS]{}[TOOL_CALLS]run[ARGS]{"a":'],
  ["mistral", '[TOOL_CALLS][{"name":"run","arguments":{}},{"name":"deploy","arguments":{}}]'],
  ...["a=1, 2", "a=b", "a=1+2", "a=f(b=1)", "a=(1, 2)", "a='x' 'y'", "a=f'{x}'", "a=1, a=2"].map((inside) => [
    "llama-4",
    `<|python_start|>[run(${inside})]<|python_end|>`,
  ]),
  ["qwen3", byLines(ABOUT_TAGS)],
  ["local-model", byLines("a </parameter> b")],
  ["qwen4", byLines("a\n<parameter=b>\nc")],
  ["qwen4", "<tool_call><function=write><parameter=text>a</parameter></function></tool_call>"],
  ["lfm2", "<|tool_call_start|>[run(a=b)]<|tool_call_end|>"],
  ["command-a", '<|START_ACTION|>[{"tool_name":"run","parameters":{"a":"cut o'],
  ["step-3.5-flash", '<steptml:invoke name="run"></steptml:invoke>'],
  ["muse-glimmer", ` to=user<|message|>${atem("run")}<|eot|>`],
  ["inkling", inkling("write")],
])("%s is asked about %j", ([model, content]) => {
  expect(check(model, content)).toMatchObject({ status: "rejected", calls: [] });
});

test.for([
  ["qwen3.5", "<think>Look.\n<tool_call>\n<function=run>\n</function>\n</tool_call>"],
  ["qwen3.5", '<think>I must not.\n<tool_call>{"name":"run"}</tool_call></think>'],
  ["devstral", "Let me run it[TOOL_CALLS]run[ARGS]{}"],
])("%s has to confirm the call in %j", ([model, content]) => {
  expect(check(model, content)).toMatchObject({ status: "repaired", confirm: true });
});

test("Muse's answer to the user is no call", () => {
  const content = " to=self<|message|>Hm.<|eom|><|start|>assistant to=user<|message|>Done.<|eot|>";
  expect(check("muse-glimmer", content)).toMatchObject({ status: "valid", calls: [] });
});

test("what Harmony says to the user before a call is prose", () => {
  const content = `<|channel|>commentary<|message|>Like so:<|end|><|start|>assistant${HEADER}<|message|>{}`;
  expect(check("gpt-oss", content)).toMatchObject({ status: "repaired", confirm: true });
});

test.for([
  ["moonshotai/Kimi-K2.5", /^functions\.grep:7$/],
  ["mistral-nemo", /^[a-z\d]{9}$/],
  ["qwen3", /^call[a-z\d]{20}$/],
  [undefined, /^call[a-z\d]{20}$/],
])("an id for %s is one that its provider takes back", ([model, shape]) => {
  expect(freshCallId(model, "grep", 7)).toMatch(shape);
});

test("a word that only holds a family's name does not tell it", () => {
  expect(["amuse-7b", "museum", "coherent", "twinkling", "why3", "selfmade"].filter(namesKnownFamily)).toEqual([]);
});

test("only a family's name tells it", () => {
  expect(["GLM-5", "gpt-oss", "local-model", undefined].map(namesKnownFamily)).toEqual([true, true, false, false]);
});
