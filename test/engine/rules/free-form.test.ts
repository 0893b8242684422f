import { expect, onTestFinished, test, vi } from "vitest";
import { repairToolCall } from "../../../src/index.ts";
import { check, object, string } from "../tables.ts";

const PATCH = "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch";
const tools = [{ type: "custom", name: "apply_patch" }];
const checkPatch = (sent) => repairToolCall({ tool: "apply_patch", tools, arguments: sent });

test.for([{ patch: PATCH }, { command: ["apply_patch", PATCH] }])("takes the patch out of %j", (sent) => {
  expect(checkPatch(sent)).toMatchObject({ status: "repaired", arguments: PATCH });
});

test.for([
  ["a second key", JSON.stringify({ patch: PATCH, dryRun: true })],
  ["a key that comes twice", `{"patch":"","patch":${JSON.stringify(PATCH)}}`],
  ["text that is no patch", JSON.stringify({ patch: "rm a.txt" })],
  ["nesting past the limit", `{"patch":${"[".repeat(300)}${"]".repeat(300)}}`],
])("leaves a call with %s", ([, sent]) => {
  expect(checkPatch(sent)).toMatchObject({ status: "unchecked", arguments: sent });
});

test("the time limit of an earlier check does not count against a patch", () => {
  check(object({ path: string }), { path: "a" });
  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  // The parser looks at the clock only once in about a thousand tokens.
  for (let call = 0; call < 300; call++) expect(checkPatch({ patch: PATCH }).arguments).toBe(PATCH);
});
