// The bare Claude Code runs a call that a gateway has closed at the token limit, and saves half a file.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { read } from "../support/sandbox.ts";
import { call, writing } from "./support/faults.ts";
import { guardedSandbox, ROUTES } from "./support/routes.ts";

const routes = ROUTES.filter(({ host, via }) => host === "claude-code" && via !== "proxy");

test.for(routes)("$title blocks a closed call at the token limit once", async (route) => {
  const sandbox = await guardedSandbox(route);
  const [half, whole] = ["half.py", "whole.py"].map((name) => join(sandbox.workspace, name));
  const atLimit = (id, file, text) => ({ calls: [call(id, ...writing(route.dialect, file, text))], cutOff: true });
  const run = await route.play(sandbox, {
    turns: [atLimit("half", half, "def ma"), atLimit("whole", whole, "pass"), atLimit("again", whole, "pass")],
  });
  expect(existsSync(half)).toBe(false);
  for (const id of ["half", "whole"]) expect(run.replyTo(id)).toMatch(/did not run.*token limit/s);
  expect(read(whole)).toBe("pass");
});
