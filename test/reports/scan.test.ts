import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TEMPLATES } from "../engine/replies/templates.ts";
import { BINARY, listFiles, parseLines, read, toLines, write } from "../support/sandbox.ts";
import { onTerminal, sandboxWith, sessionLog, transcript } from "./support.ts";

const GOOD = { input: { label: "a" } };
const NULLED = { input: { label: "a", limit: null } };
const REFUSED = { input: { caption: "secret" }, result: "InputValidationError: no label", isError: true };

function withLog(content, records) {
  const sandbox = sandboxWith(records);
  const path = write(join(sandbox.workspace, "log"), content);
  return { ...sandbox, path, scan: (...flags) => sandbox.report("scan", path, ...flags) };
}

describe("finding logs", () => {
  test.each([
    [".claude", ".dsh", false],
    ["moved-claude", "moved-dsh", true],
  ])("reads %s and %s, with subagents, and writes nothing", async (claude, dsh, moved) => {
    const { home, root, cli } = sandboxWith();
    write(join(home, claude, "projects/p/s.jsonl"), transcript([GOOD, NULLED]));
    write(join(home, claude, "projects/p/s/subagents/agent-a.jsonl"), transcript([{ ...GOOD, id: "sub" }]));
    write(join(home, dsh, "sessions/p/d/session.jsonl.zstd"), sessionLog([{ logged: "{}" }]));
    const before = listFiles(root);
    const env = moved ? { CLAUDE_CONFIG_DIR: join(home, claude), DSH_HOME: join(home, dsh) } : {};
    expect(JSON.parse((await cli(["scan", "--json"], { env })).stdout).hosts).toMatchObject([
      { name: "claude-code", calls: 3, repairable: 1 },
      { name: "dsh", calls: 1, refused: 1 },
    ]);
    expect(listFiles(root)).toEqual(before);
  });

  test("counts a file once, survives link loops, and names what it could not use", async () => {
    const { workspace, report } = sandboxWith();
    write(join(workspace, "a.jsonl"), `${transcript([GOOD])}{"torn`);
    write(join(workspace, "other.jsonl"), '{"a":1}\nnot JSON\n');
    symlinkSync("a.jsonl", join(workspace, "b.jsonl"));
    symlinkSync(".", join(workspace, "loop"));
    symlinkSync("absent", join(workspace, "dangling.jsonl"));
    expect(await report("scan", ".", "a.jsonl")).toMatchObject({
      total: { calls: 1 },
      skippedLines: 1,
      scan: { files: 1, otherFiles: 1, unreadable: ["cannot read dangling.jsonl: there is no such file"] },
    });
  });

  test("names a host whose history it cannot read, and a database that is damaged", async () => {
    const { home, cli, report } = sandboxWith();
    const folder = join(home, ".codex/sessions");
    write(join(folder, "2026/rollout.jsonl"), "{}");
    write(join(home, ".local/share/kilo/storage/message/a.json"), "{}");
    write(join(home, ".local/share/opencode/opencode.db"), "prose");
    const { unreadHosts, unreadable } = (await report("scan")).scan;
    expect(unreadHosts).toMatchObject([{ host: "codex", folder }, { host: "kilo" }]);
    expect(unreadable).toEqual([expect.stringMatching(/^cannot read .*opencode.db: .*not a database/)]);
    expect((await cli(["scan"])).stdout).toContain("Found the history of codex");
  });

  test("says where it looked when there are none", async () => {
    expect((await sandboxWith().cli(["scan"])).stdout).toMatch(/^Found no logs in\s.*\.claude.*\.dsh\/sessions/s);
  });

  test.each([
    ["absent", "cannot read absent: there is no such file"],
    ["log", "log is no log of claude-code, dsh"],
  ])("naming %s is an error", async (name, cause) => {
    expect(await withLog("prose\n").cli(["scan", name])).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(`tool-repair: ${cause}`),
    });
  });
});

test("a long run shows progress on a terminal only, and clears it", async () => {
  const { path, env, cli } = withLog(transcript(Array(50).fill({ ...GOOD, result: "x".repeat(100_000) })));
  expect(await onTerminal([BINARY, "scan", path], env)).toMatch(/█░+ \d+% of 5 MB.*100% of 5 MB\r.\[K.*50 calls/s);
  expect((await cli(["scan", path])).stderr).toBe("");
});

describe("a Claude Code transcript", () => {
  test("falls back to bundled schemas and the host's aliases, and says so", async () => {
    const report = await withLog(
      transcript([{ ...REFUSED, name: "Read", input: { path: "/a" } }, GOOD], { schemas: {} }),
    ).scan();
    expect(report).toMatchObject({
      rules: [{ name: "alias" }],
      total: { unchecked: 1 },
      scan: { unconfirmedFaults: 1 },
    });
  });

  test.each([
    ["a call that ran is no fault", { input: { path: "/a" } }, 0],
    ["nor is one that the tool ran and failed", { input: { path: "/a" }, isError: true }, 0],
    ["one without a result is", { input: { path: "/a" }, result: null }, 1],
    ["and so is a link for a path", { input: { file_path: "/[a.md](http://a.md)", old: 1 } }, 1],
  ])("on a bundled schema's word, %s", async (_, call, faults) => {
    const { total } = await withLog(transcript([{ ...call, name: "Read" }], { schemas: {} })).scan();
    expect(total).toMatchObject({ calls: 1, faults });
  });

  test("repairs arguments that were spread into characters, as the hook does", async () => {
    const { rules } = await withLog(transcript([{ input: { ...JSON.stringify(GOOD.input) } }])).scan();
    expect(rules).toMatchObject([{ name: "envelope", repairable: 1 }]);
  });

  test("finds a repair for a name that the host refused", async () => {
    const refused = { ...GOOD, name: "Tag", result: "Error: No such tool available: Tag", isError: true };
    const { total, rules } = await withLog(transcript([refused, { ...GOOD, name: "TAG" }])).scan();
    expect([total.unchecked, rules]).toMatchObject([1, [{ name: "tool-name", hostRefused: 1 }]]);
  });

  test("but not for a tool that exists, as the refusal of its arguments shows", async () => {
    const { total } = await withLog(transcript([{ ...REFUSED, name: "Tag" }])).scan();
    expect(total).toMatchObject({ faults: 0, unchecked: 1, hostRefused: 1 });
  });

  test("gives each of two calls with one id its own result", async () => {
    const [shape, first, refusal, second, answer] = parseLines(
      transcript([REFUSED, GOOD].map((call) => ({ ...call, id: "a" }))),
    );
    for (const record of [first, second]) record.message.id = "reply";
    const { rules } = await withLog(toLines([shape, first, second, refusal, answer])).scan();
    expect(rules).toMatchObject([{ faults: 1, hostRefused: 1 }]);
  });

  test.each([[[]], [["agent-a.jsonl"]], [["s/subagents/agent-a.jsonl"]], [["z.jsonl"]]])(
    "counts a subagent's calls in progress records once, beside %j",
    async (ownFiles) => {
      const { workspace, report } = sandboxWith();
      const [shape, ...messages] = parseLines(transcript([REFUSED, GOOD]));
      const progress = [...messages, ...messages].map(({ sessionId, ...message }) => ({
        type: "progress",
        sessionId,
        data: { type: "agent_progress", agentId: "a", message, normalizedMessages: [message] },
      }));
      write(join(workspace, "s.jsonl"), toLines([shape, ...progress]));
      const own = messages.map((message) => ({ ...message, isSidechain: true, agentId: "a" }));
      for (const file of ownFiles) write(join(workspace, file), toLines([shape, ...own]));
      expect((await report("scan", ".")).total).toMatchObject({ calls: 2, faults: 1, hostRefused: 1 });
    },
  );

  test("counts the replies that ended in a call sent as text, and no quotation", async () => {
    const [model, print] = TEMPLATES["Qwen XML"];
    const leak = print([{ name: "tag", value: GOOD.input }]);
    const reply = (id, block) => ({ type: "assistant", sessionId: "s", message: { id, model, content: [block] } });
    const saying = (id, text) => reply(id, { type: "text", text });
    const records = [
      saying("whole", leak),
      saying("cut", leak.slice(0, -30)),
      { type: "user", sessionId: "s", message: { content: "Stop hook feedback:\n[tool-repair] Send it again." } },
      saying("quoted", `A call looks like this.\n${leak}`),
      saying("quoted", "\nThat is the form."),
      saying("beside a call", leak),
      reply("beside a call", { type: "tool_use", id: "c", name: "tag", ...GOOD }),
      reply("thought", { type: "thinking", thinking: leak }),
    ];
    const sandbox = withLog(transcript([]) + toLines(records));
    const { total } = await sandbox.scan("--import");
    expect(total).toMatchObject({ calls: 4, leaks: 3, repairable: 2, stopped: 1, letThrough: 2 });
    expect((await sandbox.scan("--import")).scan.imported).toBe(0);
    expect((await sandbox.report("stats")).total.leaks).toBe(3);
  });

  test("repairs unparsed text only where the host kept all of it", async () => {
    const unparsed = (len) => ({ input: { __unparsedToolInput: { raw: "{'label':'a'}", len } } });
    const { total } = await withLog(transcript([unparsed(13), unparsed(900)])).scan();
    expect(total).toMatchObject({ repairable: 1, refused: 1 });
  });

  test("leaves out what a fork inherited", async () => {
    const log = transcript([NULLED, GOOD]).replace('"type":"assistant"', '"requestSessionId":"parent",$&');
    expect((await withLog(log).scan()).total).toMatchObject({ calls: 1, faults: 0 });
  });

  test("keeps interrupted calls in order", async () => {
    const calls = [{ ...NULLED, result: null }, ...Array(300).fill(GOOD), { ...NULLED, result: null }];
    expect((await withLog(transcript(calls)).scan()).total).toMatchObject({ calls: 302, correctedNextTry: 1 });
  });

  test("gives the longest runs of failed calls, which a tolerated fault is not", async () => {
    const calls = [REFUSED, REFUSED, GOOD, NULLED, NULLED, REFUSED, REFUSED, { ...NULLED, isError: true }];
    expect((await withLog(transcript(calls)).scan()).scan.retryLoops).toMatchObject([
      { length: 3, tool: "tag", model: "glm-5", endedValid: false },
      { length: 2, endedValid: true },
    ]);
  });

  test("suggests config that repairs the recurring plain names", async () => {
    const address = { input: { "ann@example.com": "a" } };
    const sandbox = withLog(transcript([REFUSED, REFUSED, address, address, { input: { once: "a" } }]));
    const { suggestedConfig } = (await sandbox.scan()).scan;
    expect(suggestedConfig).toEqual({ aliases: { tag: { label: ["caption"] } } });
    expect((await sandbox.cli(["scan", "log"])).stdout).toContain(JSON.stringify(suggestedConfig, null, 2));
    const tried = await sandbox.scan("--config", write(join(sandbox.root, "try.json"), suggestedConfig));
    expect(tried).toMatchObject({ total: { repairable: 2 }, scan: { suggestedConfig: null } });
  });

  test("honours ignoreTools and --schemas", async () => {
    const sandbox = withLog(transcript([NULLED, { ...GOOD, name: "mine" }]));
    sandbox.configure({ ignoreTools: ["mi*"] });
    write(join(sandbox.workspace, "schemas/tag.json"), { type: "object" });
    expect((await sandbox.scan("--schemas", "schemas")).total).toMatchObject({ calls: 1, faults: 0 });
  });
});

describe("a DSH session log", () => {
  test("is checked by the stream, and shows a plugin's repair", async () => {
    const streamed = "{'label':'a'}";
    const { total } = await withLog(
      sessionLog([
        { streamed, logged: "{}" },
        { streamed, logged: '{"label":"a"}' },
      ]),
    ).scan();
    expect(total).toMatchObject({ repairable: 2, repairedInPlace: 1 });
  });

  test("matches profiles by provider, and reports the model alone", async () => {
    const log = sessionLog([{ logged: '{"label":"a</arg_value>"}' }], { provider: "glm-gateway" });
    expect((await withLog(log).scan()).models).toMatchObject([{ name: "v4", rules: [{ name: "template-markers" }] }]);
  });

  test("leaves out what a fork inherited", async () => {
    const log = sessionLog([{ logged: "{}" }, { logged: '{"label":"a"}' }], { seedLength: 5 });
    expect((await withLog(log).scan()).total).toMatchObject({ calls: 1, faults: 0 });
  });
});

describe("--import", () => {
  test("adds only what the telemetry lacks, with its logged time, once", async () => {
    const recorded = { host: "dsh-codex", session: "d", callId: "c0", tool: "tag" };
    const sandbox = withLog(sessionLog([{ logged: '{"label":"a"}' }, { logged: '{"caption":"secret"}' }]), [recorded]);
    expect((await sandbox.scan("--import")).scan.imported).toBe(1);
    expect((await sandbox.scan("--import")).scan.imported).toBe(0);
    const imported = read(join(sandbox.state, "telemetry/imported.jsonl"));
    expect(JSON.parse(imported)).toMatchObject({ callId: "c1", time: "2026-03-02T10:00:00.000Z", status: "rejected" });
    expect(imported).not.toContain("secret");
    expect((await sandbox.report("stats")).total.calls).toBe(2);
  });

  test("keeps apart calls that a provider gave one id", async () => {
    const sandbox = withLog(sessionLog(["{}", "{}", '{"label":"a"}'].map((logged) => ({ logged, id: "call_0" }))));
    const { total } = await sandbox.scan("--import");
    expect((await sandbox.scan("--import")).scan.imported).toBe(0);
    expect((await sandbox.report("stats")).total).toEqual(total);
    expect(total.calls).toBe(3);
  });

  test("of calls with one id, adds those that the hooks missed", async () => {
    const [shape, ...records] = parseLines(transcript([NULLED, GOOD, GOOD].map((call) => ({ ...call, id: "tag:0" }))));
    const timeOf = (turn) => `2026-03-01T10:0${turn}:00.000Z`;
    const log = toLines([shape, ...records.map((record, index) => ({ ...record, timestamp: timeOf(index >> 1) }))]);
    const recorded = [1, 2].map((turn) => ({ tool: "tag", callId: "tag:0", stage: "batch", time: timeOf(turn) }));
    const sandbox = withLog(log, recorded);
    expect((await sandbox.scan("--import")).scan.imported).toBe(1);
    expect((await sandbox.scan("--import")).scan.imported).toBe(0);
    expect((await sandbox.report("stats")).total).toMatchObject({ calls: 3, faults: 1 });
  });

  const PROXIED = { host: "proxy", session: "0f".repeat(16), stage: "stream", tool: "tag", callId: "c0" };
  const RECOVERED = { ...PROXIED, callId: null, leak: true, status: "repaired", action: "rewritten" };
  test.each([
    ["the proxy's line for the first", PROXIED, 1],
    ["that line, written while a slow reply was streaming", { ...PROXIED, time: "2026-03-01T09:50:00.000Z" }, 1],
    ["the proxy's line for one that it recovered from text", RECOVERED, 1],
    ["the proxy's line with the same id on another day", { ...PROXIED, time: "2026-02-28T10:00:00.000Z" }, 2],
    ["the proxy's line for another id", { ...PROXIED, callId: "other" }, 2],
    ["the proxy's line for another tool", { ...PROXIED, tool: "other" }, 2],
    ["a call recovered ten minutes earlier", { ...RECOVERED, time: "2026-03-01T09:50:00.000Z" }, 2],
    ["the proxy's line for one that stayed text", { ...RECOVERED, action: "blocked" }, 2],
    ["a plugin's line with the same id in another session", { ...PROXIED, host: "claude-code", session: "t" }, 2],
  ])("of two calls, given %s", async (_name, recorded, imported) => {
    const sandbox = withLog(transcript([GOOD, GOOD]), [recorded]);
    expect((await sandbox.scan("--import")).scan.imported).toBe(imported);
    expect((await sandbox.scan("--import")).scan.imported).toBe(0);
    expect((await sandbox.report("stats")).total.calls).toBe(1 + imported);
  });

  test("adds a subagent's call that has its parent's id, and nothing of a copy", async () => {
    const { workspace, report } = sandboxWith();
    for (const name of ["s.jsonl", "copy.jsonl"]) write(join(workspace, name), transcript([GOOD]));
    write(join(workspace, "s/subagents/agent-a.jsonl"), transcript([GOOD]).replaceAll("T10:00", "T10:01"));
    expect((await report("scan", ".", "--import")).scan.imported).toBe(2);
    expect((await report("stats")).total.calls).toBe(2);
  });

  test("honours the filters", async () => {
    expect(
      (await withLog(transcript([GOOD, { ...GOOD, name: "b" }])).scan("--import", "--tool", "b")).scan.imported,
    ).toBe(1);
  });

  test("is an error where telemetry is off or cannot be written", async () => {
    const sandbox = withLog(transcript([GOOD]));
    const env = { TOOL_REPAIR_HOME: sandbox.path };
    expect((await sandbox.cli(["scan", "log", "--import"], { env })).stderr).toContain("--import: cannot write to");
    sandbox.configure({ telemetry: false });
    expect((await sandbox.cli(["scan", "log", "--import"])).stderr).toContain('"telemetry" is false');
  });
});
