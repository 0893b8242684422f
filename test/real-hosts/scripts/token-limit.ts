// The bare Claude Code runs a call that a gateway has closed at the token limit, and saves half a file.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { read } from "../../support/sandbox.ts";
import { call, writing } from "../support/faults.ts";
import { NOTES } from "../support/notes.ts";

tokenLimit.appliesTo = ({ host, via }) => host === "claude-code" && via !== "proxy";

export function tokenLimit({ dialect }, scene) {
  const { inWorkspace } = scene;
  const atLimit = (id, name, text) => ({
    calls: [call(id, ...writing(dialect, inWorkspace(name), text))],
    cutOff: true,
  });

  test("a closed call at the token limit is blocked once", () => {
    expect(existsSync(inWorkspace("half.py"))).toBe(false);
    for (const id of ["half", "whole"]) {
      expect(scene.run.replyTo(id)).toMatch(NOTES.blocked);
      expect(scene.run.replyTo(id)).toContain("token limit");
    }
    expect(read(inWorkspace("whole.py"))).toBe("pass");
  });

  return {
    *turns() {
      yield atLimit("half", "half.py", "def ma");
      yield atLimit("whole", "whole.py", "pass");
      yield atLimit("whole_again", "whole.py", "pass");
    },
  };
}
