import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, write } from "../support/sandbox.ts";
import { createHostSandbox, HOST_MODULES, runClaudeCode, runDsh } from "./support/hosts.ts";
import { SUBAGENT_PROMPT } from "./support/scripted-model.ts";

const RECORD = "mcp__demo__record";

/** One call a turn, streamed in small pieces as a real model's are. */
const turnsOf = (prefix, calls) =>
  calls.map(([name, sent], index) => [
    { id: `${prefix}${index}`, name, arguments: typeof sent === "string" ? sent : JSON.stringify(sent), pieceSize: 5 },
  ]);

function scriptFor(sandbox, { read, agent }) {
  const file_path = write(join(sandbox.workspace, "a.txt"), "hi\n");
  return {
    turns: turnsOf("main", [
      [read, { file_path, limit: null }],
      [read, { file_path }],
      [RECORD, { caption: "a" }],
      [RECORD, { caption: "b" }],
      [RECORD, { label: "c" }],
      [read, `{'file_path': '${file_path}'}`],
      ["nonesuch", {}],
      [agent, { description: "x", prompt: SUBAGENT_PROMPT, run_in_background: false }],
    ]),
    subagent: turnsOf("sub", [[RECORD, { label: "d", limit: null }]]),
  };
}

const AS_SENT = { calls: 9, faults: 5, faultRate: 5 / 9, repairable: 3, refused: 2, correctedNextTry: 2, unchecked: 1 };

function hooksFor(events, flags = "") {
  const entry = [{ matcher: "*", hooks: [{ type: "command", command: `${BINARY} check ${flags}` }] }];
  return { hooks: Object.fromEntries(events.map((event) => [event, entry])) };
}

const report = async (sandbox, ...args) => JSON.parse((await sandbox.cli([...args, "--json"])).stdout);

async function expectStatsToMatch(sandbox, { scan: _findings, ...scanned }) {
  expect(await report(sandbox, "stats")).toEqual(scanned);
}

test.each([
  ["block", { repairedInPlace: 0, blocked: 3, hostRefused: 3 }],
  ["rewrite", { repairedInPlace: 1, blocked: 2, hostRefused: 3 }],
])("stats and scan both give the known counts of a Claude Code run in %s mode", async (mode, fates) => {
  const sandbox = createHostSandbox();
  const events = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"];
  write(join(sandbox.home, ".claude/settings.json"), hooksFor(events, `--mode ${mode}`));
  await runClaudeCode(sandbox, scriptFor(sandbox, { read: "Read", agent: "Agent" }));

  const scanned = await report(sandbox, "scan", "--import");
  expect(scanned.total).toEqual({ ...AS_SENT, ...fates });
  expect(scanned.models.map(({ name }) => name)).toEqual(["deepseek-v4"]);
  expect(scanned.scan).toMatchObject({
    files: 2,
    imported: 0,
    retryLoops: [{ tool: RECORD, length: 2, endedValid: true }],
    suggestedConfig: { aliases: { [RECORD]: { label: ["caption"] } } },
  });
  await expectStatsToMatch(sandbox, scanned);
});

test("a run through DSH's bridge reaches stats by scan --import, once", async () => {
  // DSH's sandbox lets hooks write under the temporary folder.
  const sandbox = createHostSandbox({ under: "/var/tmp" });
  const configPath = write(join(sandbox.root, "hooks.json"), hooksFor(["PreToolUse", "PostToolUse"]));
  const name = join(HOST_MODULES, "@deepseek-ai/dsh-hooks-claude-code/lib/index.js");
  write(join(sandbox.home, ".dsh/cordis.patch.yml"), [{ insert: [{ id: "hooks", name, config: { configPath } }] }]);
  await runDsh(sandbox, scriptFor(sandbox, { read: "read", agent: "subagent" }));

  expect(sandbox.telemetry()).toEqual([]);
  expect((await sandbox.cli(["stats"])).stdout).toContain("DSH's bridge");
  const scanned = await report(sandbox, "scan", "--import");
  expect(scanned.total).toEqual({ ...AS_SENT, repairedInPlace: 0, blocked: 5, hostRefused: 1 });
  expect(scanned.scan.imported).toBe(9);
  expect((await report(sandbox, "scan", "--import")).scan.imported).toBe(0);
  await expectStatsToMatch(sandbox, scanned);
});

test("scan sees the malformed JSON that DSH's pi-ai adapter replaces, with nothing installed", async () => {
  const sandbox = createHostSandbox();
  await runDsh(sandbox, { ...scriptFor(sandbox, { read: "read", agent: "subagent" }), adapter: "pi-ai" });
  const { total, rules } = await report(sandbox, "scan");
  expect(total).toEqual({ ...AS_SENT, repairedInPlace: 0, blocked: 0, hostRefused: 3 });
  expect(rules).toContainEqual(expect.objectContaining({ name: "json-syntax", faults: 1 }));
});
