import { expect, test } from "vitest";
import { createRecord } from "../../src/telemetry/record.ts";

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
  const outcome = {
    status: "rejected",
    tool: "Bash",
    repairs: [],
    problems: [{ kind: "missing", path: "/command" }],
    partial: { arguments: "{}", repairs: [{ rule: "optional-null", path: "/timeout" }] },
  };
  expect(recordOf({ tool: "bash", outcome, action: "rewritten" })).toMatchObject({
    tool: "Bash",
    sentAs: "bash",
    rules: ["optional-null"],
    paths: ["/timeout", "/command"],
    problems: ["missing"],
  });
  expect(recordOf({ tool: "bash", outcome, action: "blocked" })).toMatchObject({
    tool: "bash",
    rules: [],
    paths: ["/command"],
  });
});
