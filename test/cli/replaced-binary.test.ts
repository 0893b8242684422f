import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { BINARY, createSandbox, ROOT, read } from "../support/sandbox.ts";

test("a hook whose binary goes while it runs still checks its call", async () => {
  const box = createSandbox();
  const input = read(join(ROOT, "examples/payload.json"));
  // This stores the validator, whose stamp the next run compares with its own binary's.
  const { stdout } = await box.cli(["check"], { input });
  const copy = join(box.root, "tool-repair");
  copyFileSync(BINARY, copy);
  const hook = spawn(copy, ["check"], { env: box.env });
  await once(hook, "spawn");
  rmSync(copy);
  hook.stdin.end(input);
  expect([await text(hook.stdout), stdout]).toEqual([stdout, expect.stringContaining("deny")]);
});
