import { join } from "node:path";
import { expect, test } from "vitest";
import { createSandbox, ROOT, read } from "../support/sandbox.ts";

test("the README's first command repairs a call, and prints what the README shows", async () => {
  const [, command, shown] = /dist\/tool-repair (.*) >\/dev\/null\n```\s+```text\n([^`]*)```/.exec(
    read(join(ROOT, "README.md")),
  );
  const { stdout, stderr } = await createSandbox().cli(command.split(" "), { cwd: ROOT });
  expect(stderr).toBe(shown);
  expect(JSON.parse(stdout).hookSpecificOutput.updatedInput).toEqual({ file_path: "/project/README.md", offset: 40 });
});
