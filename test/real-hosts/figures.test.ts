import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, listFiles, write } from "../support/sandbox.ts";
import { DSML } from "./support/grammars.ts";
import { createHostSandbox, HOST_MODULES, runClaudeCode, runDsh } from "./support/hosts.ts";
import { guardedSandbox, ROUTES } from "./support/routes.ts";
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

test("stats and scan both give the known counts of a Claude Code run", async () => {
  const sandbox = createHostSandbox();
  const events = ["PreToolUse", "PostToolUse", "PostToolUseFailure", "PostToolBatch"];
  write(join(sandbox.home, ".claude/settings.json"), hooksFor(events, "--mode rewrite"));
  await runClaudeCode(sandbox, scriptFor(sandbox, { read: "Read", agent: "Agent" }));

  const scanned = await report(sandbox, "scan", "--import");
  expect(scanned.total).toMatchObject({ ...AS_SENT, repairedInPlace: 1, blocked: 2, hostRefused: 3 });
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
  expect(scanned.total).toMatchObject({ ...AS_SENT, repairedInPlace: 0, blocked: 5, hostRefused: 1 });
  expect(scanned.scan.imported).toBe(9);
  expect((await report(sandbox, "scan", "--import")).scan.imported).toBe(0);
  await expectStatsToMatch(sandbox, scanned);
});

test("scan sees the malformed JSON that DSH's pi-ai adapter replaces, with nothing installed", async () => {
  const sandbox = createHostSandbox();
  await runDsh(sandbox, { ...scriptFor(sandbox, { read: "read", agent: "subagent" }), adapter: "pi-ai" });
  const { total, rules } = await report(sandbox, "scan");
  expect(total).toMatchObject({ ...AS_SENT, repairedInPlace: 0, blocked: 0, hostRefused: 3 });
  expect(rules).toContainEqual(expect.objectContaining({ name: "json-syntax", faults: 1 }));
});

const routes = (...titles) => ROUTES.filter(({ title }) => titles.includes(title));
const leakOf = ({ dialect }) => ({ text: DSML.print(dialect.mcp, { label: "leaked" }) });

test.each(routes("OpenCode plugin chat", "Kilo plugin"))("scan reads the history of a bare $host", async (route) => {
  const sandbox = createHostSandbox();
  const filePath = write(join(sandbox.workspace, "a.txt"), "hi\n");
  const calls = [
    ["read", { filePath, limit: null }],
    ["read", { filePath }],
    ["read", `{'filePath': '${filePath}'}`],
    ["nonesuch", {}],
    [route.dialect.mcp, { label: "a" }],
  ];
  const turns = [turnsOf("c", calls).flat(), { text: DSML.print("read", { filePath }) }];
  await route.playBare(sandbox, { model: DSML.model, turns });

  const before = listFiles(sandbox.home);
  const { total, rules, models, hosts } = await report(sandbox, "scan");
  expect(listFiles(sandbox.home)).toEqual(before);
  expect(total).toMatchObject({ calls: 6, repairable: 3, hostRefused: 3, unchecked: 2, leaks: 1, letThrough: 3 });
  expect(rules.map(({ name }) => name)).toEqual(["json-syntax", "leaked-call", "optional-null"]);
  expect([models, hosts]).toMatchObject([[{ name: DSML.model }], [{ name: route.host }]]);
  if (route.host !== "opencode") return;

  // What a forked session inherited is not counted again.
  const fork = turnsOf("fork", [[route.dialect.mcp, { label: "fork" }]]);
  await route.playBare(sandbox, { model: DSML.model, turns: fork, flags: ["--continue", "--fork"] });
  expect((await report(sandbox, "scan", "--import")).total.calls).toBe(7);
  expect(new Set(sandbox.telemetry().map(({ session }) => session)).size).toBe(2);
});

test.each(routes("Claude Code plugin", "DSH plugin DeepSeek adapter"))(
  "scan finds the leak that ended a bare $host",
  async (route) => {
    const sandbox = createHostSandbox();
    await route.playBare(sandbox, { model: DSML.model, turns: [leakOf(route)] });
    expect((await report(sandbox, "scan")).total).toMatchObject({ calls: 1, leaks: 1, repairable: 1 });
  },
);

test.each(
  routes(
    "Claude Code plugin",
    "Claude Code hooks",
    "Claude Code proxy",
    "DSH plugin DeepSeek adapter",
    "OpenCode plugin chat",
  ),
)("with $title, calls under one id and calls sent as text are counted once each", async (route) => {
  const sandbox = await guardedSandbox(route);
  const sent = (text) => ({ id: "record:0", name: route.dialect.mcp, arguments: text });
  const [valid, nulled, mistyped] = ['{"label":"a"}', '{"label":"b","limit":null}', '{"label":"c","limit":[1,2]}'].map(
    sent,
  );
  const cutOff = { text: leakOf(route).text.slice(0, -40) };
  const turns = [[valid], [nulled], [valid], [mistyped], [valid], [nulled], leakOf(route), cutOff];
  await route.play(sandbox, { model: DSML.model, turns });

  const saved = route.seesReplies ? 3 : 2;
  const { total } = await report(sandbox, "stats");
  expect(total).toMatchObject({ calls: 8, faults: 5, leaks: 2, saved, stopped: 5 - saved });
  expect((await sandbox.cli(["log"])).stdout.match(/(?:saved|stopped)$/gm)).toHaveLength(5);
  const scanned = await report(sandbox, "scan", "--import");
  // The proxy answers the cut-off call itself, so the host never logs it.
  expect([scanned.total.calls, scanned.scan.imported]).toEqual([route.via === "proxy" ? 7 : 8, 0]);
});

const shellCall = ({ dialect }, id) => [{ id, name: dialect.bash, arguments: JSON.stringify(dialect.shell("echo a")) }];
const loopOf = (route) => ["a", "b", "c"].map((id) => shellCall(route, id));

test.each(routes("pi plugin", "Hermes plugin", "OpenCode 2 plugin"))(
  "scan finds the faults, loop and stall in the history of a bare $title",
  async (route) => {
    const sandbox = createHostSandbox();
    const { write: tool, path } = route.dialect;
    const faults = turnsOf("f", [
      [tool, { [path]: "a.txt" }],
      ["nonesuch", {}],
    ]);
    await route.playBare(sandbox, { model: DSML.model, turns: [...faults, ...loopOf(route), { text: "Now this:" }] });

    const before = listFiles(sandbox.home);
    const { total, events, kinds, models, providers, scan } = await report(sandbox, "scan");
    expect(listFiles(sandbox.home)).toEqual(before);
    expect(total).toMatchObject({ calls: 5, faults: 1, hostRefused: 2, unchecked: 1 });
    expect([kinds, models]).toMatchObject([[{ name: "(missing)" }], [{ name: DSML.model }]]);
    expect(providers).toMatchObject([{ name: expect.stringMatching(/^\w+$/) }]);
    expect(events).toMatchObject({ loops: 1, stalls: 1, nudges: 0 });
    expect(scan).toMatchObject({ sessions: 1, endedOnStall: 1, unreadHosts: [] });
  },
);

test.each(
  routes("Claude Code plugin", "DSH plugin DeepSeek adapter", "OpenCode 2 plugin", "pi plugin", "Hermes plugin"),
)("with $title, scan finds the stall and loop that were recorded", async (route) => {
  const sandbox = await guardedSandbox(route);
  await route.play(sandbox, { turns: [{ text: "Now this:" }, ...loopOf(route)] });
  const expected = { total: { calls: 3, faults: 0 }, events: { stalls: 1, nudges: 1, callsAfterNudge: 1, loops: 1 } };
  expect(await report(sandbox, "stats")).toMatchObject(expected);
  expect(await report(sandbox, "scan", "--import")).toMatchObject({
    ...expected,
    scan: { endedOnStall: 0, imported: 0 },
  });
});
