import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { FAMILY_NAMES } from "../../../src/engine/families/index.ts";
import { RULE_NAMES } from "../../../src/engine/rules/index.ts";
import { checkConfig, DEFAULT_SETTINGS, MODES } from "../../../src/state/config/settings.ts";
import { ROOT, read } from "../../support/sandbox.ts";

const editorSchema = JSON.parse(read(join(ROOT, "config.schema.json")));

test.for([
  [{ dropNulls: true }, 'unknown key "dropNulls"'],
  [JSON.parse('{"__proto__":{}}'), 'unknown key "__proto__"'],
  [{ debug: "yes" }, '"debug" must be true or false'],
  [{ disabledRules: ["wrap"] }, '"disabledRules[0]" must be one of'],
  [{ aliases: { Read: { file_path: "path" } } }, '"aliases.Read.file_path" must be a list'],
  [{ profiles: [{ markers: "glm" }] }, '"profiles[0].match" must be a list'],
  [{ fileTools: { patch: { path: "file" } } }, '"fileTools.patch.action" must be one of'],
  [{ version: 2 }, "needs a newer tool-repair"],
  [[], "the config must be an object"],
])("the error for %j names its cause", ([config, cause]) => {
  expect(() => checkConfig(config)).toThrow(cause);
});

test("only settings come out", () => {
  expect(checkConfig({ $schema: "x", version: 1, debug: true, mode: undefined })).toEqual({ debug: true });
});

test("every default is a value that a user could write", () => {
  expect(checkConfig(DEFAULT_SETTINGS)).toEqual(DEFAULT_SETTINGS);
});

test("config.schema.json and checkConfig accept the same configs", () => {
  const validate = new Ajv({ strict: false }).compile(editorSchema);
  const passesCheck = (config) => {
    try {
      return Boolean(checkConfig(config));
    } catch {
      return false;
    }
  };
  const scalars = [null, true, 1, 2, "", "x", "report", "repair", "none", ...MODES, ...RULE_NAMES, ...FAMILY_NAMES];
  const simple = [...scalars, [], {}, ...scalars.map((value) => [value])];
  const values = simple.flatMap((value) => [
    value,
    { tool: value },
    { tool: { field: value } },
    ...["action", "path", "edits", "evensLineEnds", "other"].map((key) => ({ tool: { action: "edit", [key]: value } })),
    ...["match", "markers", "disabledRules", "other"].flatMap((key) => [
      [{ [key]: value }],
      [{ match: ["m"], [key]: value }],
    ]),
  ]);
  const keys = [...Object.keys(editorSchema.properties), "other"];
  const configs = [...simple, ...keys.flatMap((key) => values.map((value) => ({ [key]: value })))];
  expect(configs.filter((config) => validate(config) !== passesCheck(config))).toEqual([]);
  expect(new Set(configs.filter(passesCheck).flatMap(Object.keys)).size).toBe(keys.length - 1);
});
