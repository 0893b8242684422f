import { expect, test } from "vitest";
import { checkCall } from "../../src/engine/check-call.ts";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { BUILT_INS as claudeTools } from "../../src/hosts/claude-code/host.ts";
import claudeSchemas from "../../src/hosts/claude-code/schemas.json";
import dshSchemas from "../../src/hosts/dsh/schemas.json";
import { BUILT_INS as dshTools } from "../../src/hosts/dsh/tools.ts";
import { BUILT_INS as openCodeTools } from "../../src/hosts/opencode/host.ts";
import openCodeSchemas from "../../src/hosts/opencode/schemas.json";
import { registryFor } from "../../src/state/config/profiles.ts";
import { DEFAULT_SETTINGS } from "../../src/state/config/settings.ts";

function host(builtIns, schemas, more = {}) {
  const validatorsOf = (tool) => compileSchema({ ...schemas[tool], ...more });
  return registryFor(DEFAULT_SETTINGS, undefined, builtIns, { offered: Object.keys(schemas), validatorsOf });
}

const HOSTS = {
  // The schemas that Claude Code sends refuse other fields.
  claude: host(claudeTools, claudeSchemas, { additionalProperties: false }),
  dsh: host(dshTools, dshSchemas),
  opencode: host(openCodeTools, openCodeSchemas),
};
const checkOn = (name, tool, sent) => checkCall({ tool, arguments: JSON.stringify(sent) }, HOSTS[name]);

test.for([
  ["opencode", "bash", { command: "ls", cwd: "/a" }, { command: "ls", workdir: "/a" }],
  ["opencode", "grep", { query: "a", glob: "*.ts" }, { pattern: "a", include: "*.ts" }],
  ["opencode", "skill", { skill: "pdf" }, { name: "pdf" }],
  ["opencode", "read_file", { path: "a" }, { filePath: "a" }],
  ["claude", "Skill", { name: "pdf" }, { skill: "pdf" }],
  ["claude", "Grep", { pattern: "a", include: "*.ts" }, { pattern: "a", glob: "*.ts" }],
  ["claude", "Bash", { command: "ls", explanation: "List", reason: "To see" }, { command: "ls" }],
  ["claude", "Read", { file_path: "a", pages: "" }, { file_path: "a" }],
  ["dsh", "bash", { cmd: "ls -l" }, { command: "ls -l", description: "ls -l" }],
  ["dsh", "bash", { description: "", command: "cd a\nls" }, { command: "cd a\nls", description: "cd a…" }],
  ["dsh", "web_search", { query: "bun 1.4 release notes" }, { queries: ["bun 1.4 release notes"] }],
])("%s repairs %s %j", ([name, tool, sent, result]) => {
  expect(checkOn(name, tool, sent)).toMatchObject({ status: "repaired", arguments: JSON.stringify(result) });
});

test.for([
  ["opencode", "bash", { command: "ls", explanation: "List" }, "valid"],
  ["opencode", "bash", { command: "ls", workdir: "/a", cwd: "/b" }, "valid"],
  ["claude", "Read", { file_path: "a", pages: "1-2" }, "valid"],
  ["claude", "Bash", { command: "ls", cwd: "/a" }, "rejected"],
  ["claude", "Agent", { prompt: "Look" }, "rejected"],
  ["dsh", "bash", { command: " " }, "rejected"],
])("%s leaves %s %j %s", ([name, tool, sent, status]) => {
  expect(checkOn(name, tool, sent).status).toBe(status);
});

test.for([
  ["Claude Code", claudeTools, claudeSchemas],
  ["DSH", dshTools, dshSchemas],
  ["OpenCode", openCodeTools, openCodeSchemas],
])("the file tools of %s name fields that their schemas have", ([, builtIns, schemas]) => {
  const rows = Object.entries(builtIns).flatMap(([tool, { files = [] }]) => files.map((row) => ({ tool, ...row })));
  expect(new Set(rows.map(({ action }) => action))).toEqual(new Set(["read", "write", "edit"]));
  for (const { tool, path, content, oldText, newText, replaceAll } of rows) {
    const fields = [path, content, oldText, newText, replaceAll].filter(Boolean);
    expect(Object.keys(schemas[tool].properties)).toEqual(expect.arrayContaining(fields));
  }
});
