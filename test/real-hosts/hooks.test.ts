// The ready-made registrations in hooks-config/, with no schema supplied by hand.
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { BINARY, listFiles, ROOT, read, write } from "../support/sandbox.ts";
import { builtInFaults, call, DIALECTS, lookalikes, mcpAliases, mcpFaults, oneATurn } from "./support/faults.ts";
import { createHostSandbox, HOST_MODULES, runClaudeCode, runDsh } from "./support/hosts.ts";

const hooksConfig = (path) => read(join(ROOT, "hooks-config", path));

function hookedSandbox(options) {
  const sandbox = createHostSandbox(options);
  sandbox.env.PATH = `${dirname(BINARY)}:${sandbox.env.PATH}`;
  return sandbox;
}

const claudeCode = (mode) => (sandbox) =>
  write(
    join(sandbox.home, ".claude/settings.json"),
    hooksConfig("claude-code/settings.json").replaceAll("--default-mode assist", `--mode ${mode}`),
  );

const bridge = (name) => (sandbox) =>
  write(
    join(sandbox.home, ".dsh/cordis.patch.yml"),
    hooksConfig(`dsh/${name}-bridge.patch.yml`)
      .replaceAll("/path/to", ROOT)
      .replace(/"(@deepseek-ai\/[\w-]+)"/, `${HOST_MODULES}/$1/lib/index.js`),
  );

function dshLog(sandbox) {
  const sessions = join(sandbox.home, ".dsh/sessions");
  const path = join(
    sessions,
    listFiles(sessions).find((name) => name.endsWith(".zstd")),
  );
  return Bun.file(path)
    .bytes()
    .then((bytes) =>
      Bun.zstdDecompressSync(bytes)
        .toString()
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
    );
}

// DSH's sandbox leaves the temporary folder writable, so only a home outside it is read-only.
describe.each([
  { title: "Claude Code, block", host: "claude-code", register: claudeCode("block"), play: runClaudeCode },
  {
    title: "Claude Code, rewrite",
    host: "claude-code",
    register: claudeCode("rewrite"),
    play: runClaudeCode,
    rewrites: true,
  },
  {
    title: "DSH, Claude Code bridge, read-only home",
    host: "dsh",
    register: bridge("claude-code"),
    play: runDsh,
    under: "/var/tmp",
  },
  { title: "DSH, Codex bridge", host: "dsh", register: bridge("codex"), play: runDsh },
])("$title", ({ host, register, play, under, rewrites }) => {
  const dialect = DIALECTS[host];
  const mcp = mcpFaults(dialect);
  let sandbox, builtIn, valid, run, filesBefore;

  beforeAll(async () => {
    sandbox = hookedSandbox({ under });
    sandbox.configure({ ...mcpAliases(dialect), mode: "block" });
    register(sandbox);
    builtIn = builtInFaults(dialect, sandbox.workspace);
    valid = lookalikes(dialect, sandbox.workspace);
    filesBefore = listFiles(sandbox.workspace);
    run = await play(sandbox, { turns: oneATurn([...valid, ...[...mcp, ...builtIn].map((fault) => fault.call)]) });
  });

  test("each MCP fault runs correctly or draws guidance with the corrected call", () => {
    for (const { rule, call: sent, wanted } of mcp) {
      const ran = run.mcpCalls.some((received) => JSON.stringify(received) === JSON.stringify(wanted));
      if (!ran) expect(run.replyTo(sent.id), rule).toContain(`Corrected call: ${JSON.stringify(wanted)}`);
    }
  });

  test("each built-in fault runs correctly or draws guidance", () => {
    for (const { rule, call: sent, result } of builtIn) {
      const reply = run.replyTo(sent.id);
      if (!reply.includes(result)) expect(reply, rule).toMatch(/\[tool-repair\][\s\S]*Corrected call: /);
    }
  });

  test("guidance is given once a call", () => {
    for (const { call: sent } of [...mcp, ...builtIn])
      expect(run.replyTo(sent.id).split("[tool-repair]").length).toBeLessThanOrEqual(2);
  });

  test("valid calls run untouched", () => {
    expect(run.mcpCalls[0]).toEqual({ label: "allowed", parent: null });
    expect(read(join(sandbox.workspace, "list.json"))).toBe('["a", "b"]');
    expect(run.replyTo("valid_test")).toMatch(/^y$/m);
    for (const { id } of valid) expect(run.replyTo(id)).not.toContain("[tool-repair]");
  });

  test("no faulty call reaches the server, and the workspace gets no junk", () => {
    const wanted = rewrites
      ? mcp.filter(({ rule }) => !["autolink", "json-syntax"].includes(rule)).map((fault) => fault.wanted)
      : [];
    for (const received of run.mcpCalls.slice(1)) expect(wanted).toContainEqual(received);
    expect(run.mcpCalls.length > 1).toBe(Boolean(rewrites));
    expect(listFiles(sandbox.workspace)).toEqual([...filesBefore, "list.json"].sort());
  });

  test("every call is recorded as it was sent", async () => {
    const summaries = async () =>
      (await dshLog(sandbox)).flatMap(({ data }) => (data?.stderrSummary ? [JSON.parse(data.stderrSummary)] : []));
    const records = under ? await summaries() : sandbox.telemetry();
    for (const { rule, call: sent } of [...mcp, ...builtIn]) {
      expect(records).toContainEqual(
        expect.objectContaining({
          callId: sent.id,
          status: "repaired",
          rules: [rule],
          model: expect.stringContaining("deepseek"),
        }),
      );
    }
    for (const { id } of valid)
      expect(new Set(records.filter(({ callId }) => callId === id).map(({ status }) => status))).toEqual(
        new Set(["valid"]),
      );
  });

  test(under ? "nothing is written to the state folder" : "the cache fills itself", () => {
    if (under) expect(listFiles(sandbox.state)).toEqual(["config.json"]);
    else expect(listFiles(join(sandbox.state, "schemas", host))).toContain("mcp__demo__record.json");
  });
});

test("a rewritten MCP call still needs the user's permission", async () => {
  const sandbox = hookedSandbox();
  claudeCode("rewrite")(sandbox);
  const run = await runClaudeCode(sandbox, {
    allowedTools: ["Read"],
    turns: [[call("denied", "mcp__demo__record", { label: "a", limit: null })]],
  });
  expect(sandbox.telemetry()).toContainEqual(expect.objectContaining({ callId: "denied", action: "rewritten" }));
  expect(run.mcpCalls).toEqual([]);
  expect(run.replyTo("denied")).toMatch(/permission/i);
});

test("Claude Code's guidance covers deferred tools, unknown tools and long malformed text", async () => {
  const sandbox = hookedSandbox();
  claudeCode("block")(sandbox);
  const turns = oneATurn([
    call("search", "ToolSearch", { query: "select:mcp__demo__record", max_results: 1 }),
    call("deferred", "mcp__demo__record", { label: "a", tags: "b" }),
    call("unknown", "Raed", { file_path: "a" }),
    call("long", "Write", `{"file_path":"${sandbox.workspace}/long.txt","content":"${"x".repeat(20_000)}`),
  ]);
  const run = await runClaudeCode(sandbox, { turns, env: { ENABLE_TOOL_SEARCH: "true" } });
  expect(run.replyTo("deferred")).toContain('Corrected call: {"label":"a","tags":["b"]}');
  expect(run.replyTo("unknown")).toContain('did you mean "Read"?');
  expect(run.replyTo("long")).toMatch(/\[tool-repair\][\s\S]*send less at once/);
});
