import { expect, test } from "vitest";
import { check, each, object, ruleTable, string } from "../tables.ts";

const any = { type: "object" };

ruleTable("path-line-break", {
  untouched: each(any, [
    { path: "My Notes/a.md", content: "# Plan\n" },
    { path: "C:\\new\\readme.md" },
    { path: "M 0 0\nL 10.5 10" },
    { learning_path: "First the basics\nThen the rest" },
    { paths: "a.ts\nb.ts\n" },
    { env_file: "HOST=a.example\n" },
    { file: "import os\nprint(os.sep)\n" },
    { file: "aGVsbG8/\nd29ybGQ=\n" },
  ]),
  refused: each(any, [
    ...["docs/plan.md\n", "\ndocs/plan.md", "docs/\nplan.md", "My Notes/a\nb.md", "a.md\r", "\n"].map((filePath) => ({
      filePath,
    })),
    { cwd: "my work\n" },
    { file: "plan.md\n" },
    { paths: ["a.ts", "b.ts\nc.ts"] },
    { edits: [{ path: "a.ts\n# Plan" }] },
  ]),
});

test("the message names the field, and a Windows path's lost backslash", () => {
  const { problems, message } = check(object({ path: string }), '{"path":"C:\\new.txt"}');
  expect(problems).toEqual([{ kind: "line-break", path: "/path" }]);
  expect(message).toMatch(/path holds a line break.*backslash/s);
});

test("without a schema it is only reported, and the rule can be turned off", () => {
  const sent = { path: "a.md\n" };
  expect(check(undefined, sent)).toMatchObject({ status: "unchecked", message: expect.stringContaining("line break") });
  expect(check(any, sent, { config: { disabledRules: ["path-line-break"] } }).status).toBe("valid");
});
