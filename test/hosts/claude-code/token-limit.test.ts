import { expect, test } from "vitest";
import { createSession, RECORD } from "../../support/logs.ts";
import { createSandbox } from "../../support/sandbox.ts";

const input = { label: "def ma" };
const made = (id, stop_reason, reply = "m1") => ({
  type: "assistant",
  message: { id: reply, role: "assistant", stop_reason, content: [{ type: "tool_use", id, name: RECORD, input }] },
});
const answered = (tool_use_id) => ({ type: "user", message: { content: [{ type: "tool_result", tool_use_id }] } });

test.for([
  ["the last call at the token limit", [made("a", "max_tokens"), made("c", "max_tokens")], "deny"],
  ["an earlier call of that reply", [made("c", "max_tokens"), made("d", "max_tokens")], undefined],
  ["a call of a reply that ended normally", [made("c", "tool_use")], undefined],
  ["a call that reuses the id of a cut-off one", [made("c", "max_tokens"), answered("c")], undefined],
  ["a call that is not in the transcript", [], undefined],
])("the hook reads the transcript for %s", async ([, records, decision]) => {
  const box = createSandbox();
  const session = createSession(box.root, "claude-code");
  session.append(...records);
  const { status, answer } = await box.check(session.before(RECORD, input, { tool_use_id: "c" }), ["--mode", "assist"]);
  expect([status, answer?.permissionDecision]).toEqual([0, decision]);
});
