import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { createSession, dshRecords, RECORD } from "../../support/logs.ts";
import { createSandbox } from "../../support/sandbox.ts";

const FLATTENED = { command: "" };
const ID = { tool_use_id: "c1" };
const FAULTY_CALL = dshRecords.call("c1", RECORD, '{"label":"a","limit":null}');

function start(...records) {
  const box = createSandbox();
  const session = createSession(box.root, "dsh-codex");
  session.append(...records);
  return { box, session };
}

test.each([
  ["is not logged yet", []],
  ["is logged and valid", [dshRecords.call("c1", RECORD, '{"label":"a"}')]],
  ["shares its id with a faulty call that has its result", [FAULTY_CALL, dshRecords.result("c1")]],
  ["shares its id with a call to another tool", [dshRecords.call("c1", "read", "{}")]],
])("a call that %s goes on", async (_name, records) => {
  const { box, session } = start(...records);
  expect(await box.check(session.before(RECORD, FLATTENED, ID))).toEqual({ status: 0, stdout: "", stderr: "" });
});

test("a logged faulty call is blocked, in rewrite mode too", async () => {
  const { box, session } = start(dshRecords.call("c0", RECORD, '{"label":"a"}'));
  await box.check(session.before(RECORD, FLATTENED, { tool_use_id: "c0" }), ["--mode", "rewrite"]);
  session.append(FAULTY_CALL);
  const { answer } = await box.check(session.before(RECORD, FLATTENED, ID), ["--mode", "rewrite"]);
  expect(answer.permissionDecisionReason).toContain('Corrected call: {"label":"a"}');
});

test.each([4, 30, 500])("a logged faulty call that packs to %i KB is found and blocked", async (kilobytes) => {
  const noise = Array.from({ length: kilobytes * 32 }, (_, n) => createHash("sha256").update(`${n}`).digest("hex"));
  const { box, session } = start(dshRecords.call("c1", RECORD, JSON.stringify({ label: noise.join(""), limit: null })));
  const { answer } = await box.check(session.before(RECORD, FLATTENED, ID));
  expect(answer.permissionDecision).toBe("deny");
  expect(answer.permissionDecisionReason).toContain("limit");
});

test("a faulty call that was logged late draws guidance afterwards", async () => {
  const { box, session } = start(FAULTY_CALL, dshRecords.result("c1"));
  const { answer } = await box.check(session.after(RECORD, FLATTENED, ID));
  expect(answer.additionalContext).toContain('Corrected call: {"label":"a"}');
  expect(box.telemetry()).toMatchObject([{ host: "dsh-codex", model: "deepseek-v4", action: "guided" }]);
});

test("a call that was never logged is recorded as unchecked", async () => {
  const { box, session } = start();
  expect((await box.check(session.after("bash", { command: "ls" }, ID))).stdout).toBe("");
  expect(box.telemetry()).toMatchObject([{ tool: "bash", status: "unchecked" }]);
});
