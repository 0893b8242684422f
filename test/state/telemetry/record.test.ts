import { expect, test } from "vitest";
import { createRecord } from "../../../src/state/telemetry/record.ts";
import { anyOf, closed, integer, list, object, string } from "../../engine/tables.ts";

const recordOf = (sighting) =>
  createRecord({ host: "h", tool: "Bash", action: "passed", outcome: { status: "valid", repairs: [] }, ...sighting });

test.each([
  "Bash(export TOKEN=secret)",
  "Bash export TOKEN=secret",
  'Bash{"command":"secret"}',
  "Bash\nsecret",
  "Bash<arg_key>secret",
  "Bash[secret]",
  "Bash=secret",
  "Bash:secret",
  "Bash/home/secret",
  "Bash@secret.example",
  "Bash密码secret",
])("of the tool %j, and of an id made from it, only the name is stored", (tool) => {
  const record = recordOf({ tool, callId: `functions.${tool}:0` });
  expect(record.tool).toBe("Bash…");
  expect(JSON.stringify(record)).not.toContain("secret");
});

test.each([
  ["mcp__my-server__get.item", undefined],
  ["functions.Bash:0", undefined],
  ["github/读取", {}],
])("the name %s is stored whole", (tool, schema) => {
  expect(recordOf({ tool, schema, callId: "Bash:0" })).toMatchObject({ tool, callId: "Bash:0" });
});

test("a partial repair is recorded only if it was applied, under the name that the call went on with", () => {
  const schema = object({ command: string, timeout: integer });
  const outcome = {
    status: "rejected",
    tool: "Bash",
    repairs: [],
    problems: [{ kind: "missing", path: "/command" }],
    partial: { arguments: "{}", repairs: [{ rule: "optional-null", path: "/timeout" }] },
  };
  expect(recordOf({ tool: "bash", outcome, schema, action: "rewritten" })).toMatchObject({
    tool: "Bash",
    sentAs: "bash",
    rules: ["optional-null"],
    paths: ["/timeout", "/command"],
    problems: ["missing"],
  });
  expect(recordOf({ tool: "bash", outcome, schema, action: "blocked" })).toMatchObject({
    tool: "bash",
    rules: [],
    paths: ["/command"],
  });
});

const mapOf = (values) => ({ type: "object", additionalProperties: values });
const PEOPLE = {
  ...closed({
    name: string,
    salaries: mapOf(integer),
    staff: anyOf(mapOf({ $ref: "#/$defs/person" }), { type: "null" }),
    team: anyOf(list({ $ref: "#/$defs/person" }), { type: "null" }),
    labels: { type: "object", patternProperties: { "^[a-z]+$": string }, additionalProperties: false },
    extras: object({ colour: string }),
  }),
  $defs: { person: closed({ salary: integer }) },
};

test.each([
  ["/salaries/Tr0ub4dor", "/salaries/*"],
  ["/salaries/alice", "/salaries/*"],
  ["/salaries/name", "/salaries/*"],
  ["/salaries/42", "/salaries/*"],
  ["/staff/alice/salary", "/staff/*/salary"],
  ["/team/12/salary", "/team/12/salary"],
  ["/team/0/salery", "/team/0/salery"],
  ["/team/0/alice", "/team/0/*"],
  ["/labels/secret", "/labels/*"],
  ["/labels/Secret", "/labels/*"],
  ["/extras/alice/bob", "/extras/*/*"],
])("the path %s is stored as %s", (path, stored) => {
  const outcome = { status: "rejected", repairs: [], problems: [{ kind: "type", path }] };
  expect(recordOf({ outcome, schema: PEOPLE }).paths).toEqual([stored]);
});

test("without a schema, any key may be data", () => {
  const outcome = { status: "repaired", repairs: [{ rule: "autolink", path: "/alice/path" }] };
  expect(recordOf({ outcome }).paths).toEqual(["/*/*"]);
});
