import { expect, test } from "vitest";
import { policyFor } from "../../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../../src/state/config/settings.ts";
import { check, integer, object, string, strings } from "../../engine/tables.ts";

const policy = (config, route, hostAliases) => policyFor({ ...DEFAULT_SETTINGS, ...config }, "t", route, hostAliases);

test.for([
  ["Z-AI/GLM-5", {}, ["glm"]],
  ["deepseek/v4", {}, ["deepseek"]],
  ["Moonshot/k2", {}, ["kimi"]],
  ["deepseek-r1-distill-qwen", {}, ["deepseek", "qwen"]],
  ["minimax-m2", {}, ["minimax"]],
  ["gpt-oss", {}, ["harmony"]],
  ["google/gemma-4-31b-it", {}, ["gemma"]],
  ["functiongemma-270m", {}, ["functiongemma"]],
  ["Devstral-Small-2507", {}, ["mistral"]],
  ["ollama/llama3.1:8b", {}, ["llama"]],
  ["Hermes-3-Llama-3.1-8B", {}, ["llama", "qwen"]],
  ["XiaomiMiMo/MiMo-V2-Flash", {}, ["mimo"]],
  ...["nemotron-3-nano", "step-3.5-flash", "granite-4.0", "QwQ-32B"].map((name) => [name, {}, ["qwen"]]),
  ...["inclusionAI/Ling-3.0-flash", "poolside/laguna-m.1"].map((name) => [name, {}, ["glm"]]),
  // A server's or an agent's name says nothing of the model.
  ...["ollama", "llama.cpp", "llama-swap", "mistral.rs", "hermes"].map((name) => [`${name}/default`, {}, []]),
  ...["sterling-7b", "footstep-2", "mimosa", "hermes-agent"].map((name) => [name, {}, []]),
  [undefined, {}, []],
  ["glm-5", { grammarLeakModels: [] }, []],
  ["acme/coder", { grammarLeakModels: ["ACME/"] }, ["glm"]],
  ["glm-5", { profiles: [{ match: ["glm"], markers: "none" }] }, []],
  ["qwen-tuned", { profiles: [{ match: ["TUNED"], markers: "kimi" }] }, ["kimi"]],
  ["qwen", { profiles: [{ match: ["qwen"], disabledRules: ["alias"] }] }, ["qwen"]],
])("%s with %j has the markers %j", ([route, config, families]) => {
  expect(policy(config, route).markerFamilies).toEqual(families);
});

test("a user's aliases add to the host's, and win a name that both claim", () => {
  const { aliases } = policy({ aliases: { t: { dir: ["path"], file: ["f"] } } }, "", {
    aliases: { file: ["path", "name"] },
  });
  expect(aliases).toEqual({ dir: ["path"], file: ["f", "name"] });
});

const schema = object({ n: integer, files: strings, cmd: string });

test.for([
  [{ repairJsonSyntax: false }, "{n: 1}", "rejected"],
  [{ repairJsonSyntax: false }, { files: "['a']" }, "rejected"],
  [{ repairJsonSyntax: false }, { files: '["a"]' }, "repaired"],
  [{ dropOptionalNulls: false }, { n: null }, "rejected"],
  [{ dropOptionalNulls: false }, { n: "None" }, "rejected"],
  [{ parseStringifiedCollections: false }, { files: '["a"]' }, "rejected"],
  [{ grammarLeakModels: [] }, { cmd: "ls</arg_value>" }, "valid"],
  [{ grammarLeakModels: [] }, "<arg_key>n</arg_key><arg_value>1</arg_value>", "rejected"],
  [{ disabledRules: ["wrap-item"] }, { files: "a" }, "rejected"],
  [{ profiles: [{ match: ["glm"], disabledRules: ["wrap-item"] }] }, { files: "a" }, "rejected"],
  [{ profiles: [{ match: ["qwen"], disabledRules: ["wrap-item"] }] }, { files: "a" }, "repaired"],
  [{ ignoreTools: ["mcp__a__run"] }, { n: null }, "unchecked"],
  [{ ignoreTools: ["mcp__a__*"] }, { n: null }, "unchecked"],
  [{ ignoreTools: ["mcp__a"] }, { n: null }, "repaired"],
])("with %j, the repairable call %j is %s", ([config, sent, status]) => {
  const call = { tool: "mcp__a__run", model: "glm-5" };
  expect(check(schema, sent, call).status).toBe("repaired");
  expect(check(schema, sent, { ...call, config }).status).toBe(status);
});

test("the library throws for an invalid config", () => {
  expect(() => check(schema, {}, { config: { mood: "block" } })).toThrow('unknown key "mood"');
});
