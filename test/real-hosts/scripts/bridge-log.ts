// What DSH's bridges leave out of a hook's payload, and the hook finds in the session's log.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { listFiles, read, write } from "../../support/sandbox.ts";
import { call, cutOffCalls, oneATurn, writing } from "../support/faults.ts";
import { NOTES, OURS } from "../support/notes.ts";

harmfulWrites.appliesTo = ({ via }) => via === "bridge";

export function harmfulWrites({ dialect, title }, scene) {
  const { inWorkspace } = scene;
  const writingTo = (id, name, text) => call(id, ...writing(dialect, inWorkspace(name), text));

  test("a cut-off command or write does not run", () => {
    expect(existsSync(inWorkspace("half.txt"))).toBe(false);
    for (const id of ["half", "half_write"]) expect(scene.run.replyTo(id)).toMatch(/\[tool-repair\][\s\S]*cut off/);
  });

  test("a write to a Markdown link does not run, and the write beside it does", () => {
    expect(listFiles(scene.sandbox.workspace).filter((name) => name.includes("["))).toEqual([]);
    expect(scene.run.replyTo("link")).toContain(`Corrected call: {"file_path":"${inWorkspace("a.md")}"`);
    expect(read(inWorkspace("beside.txt"))).toBe("whole");
  });

  test("a raw line break is blocked, unless the adapter mends it", () => {
    if (title.includes("pi-ai")) expect(read(inWorkspace("lines.txt"))).toBe("a\nb");
    else expect(scene.run.replyTo("lines")).toMatch(NOTES.blocked);
  });

  test("the sandbox has let the hook store nothing", () => {
    expect(existsSync(`${scene.sandbox.state}/sessions`)).toBe(false);
  });

  return {
    *turns() {
      yield* oneATurn(cutOffCalls("half", dialect, inWorkspace("half.txt")));
      yield [writingTo("link", "[a.md](http://a.md)", "x"), writingTo("beside", "beside.txt", "whole")];
      const lines = writingTo("lines", "lines.txt", "a\nb");
      yield [{ ...lines, arguments: lines.arguments.replace("\\n", "\n") }];
    },
  };
}

mistralNotes.appliesTo = ({ via }) => via === "bridge";

/** For a run with a Mistral model, whose servers refuse a user message straight after a tool's result. */
export function mistralNotes({ dialect }, scene) {
  test("a note on a failed call is in its result, after the host's own words", () => {
    const result = scene.run.history.find(({ kind, id }) => kind === "result" && id === "misnamed");
    expect(result.text).toMatch(/^Error: unknown tool/);
    expect(result.text).toContain(OURS);
  });

  test("no user message follows a result", () => {
    const roles = scene.run.requests.at(-1).messages.map(({ role }) => role);
    expect(roles.join(" ")).toContain("tool assistant");
    expect(roles.join(" ")).not.toContain("tool user");
  });

  return {
    *turns() {
      const path = write(scene.inWorkspace("mistral.txt"), "a\nb\n");
      yield [call("misnamed", "raed", { file_path: path })];
      for (const [at, limit] of [1, 2, 1, 2, 1, 2].entries())
        yield [call(`mistral_${at}`, dialect.read, { file_path: path, limit })];
    },
  };
}
