// The shared faults on every route that sees the model's reply: after `tool-repair install HOST`, or under the proxy.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { ruleNamed } from "../../src/engine/rules/index.ts";
import { listFiles, ROOT, read, write } from "../support/sandbox.ts";
import {
  builtInFaults,
  call,
  cutOffCalls,
  lookalikes,
  mcpAliases,
  mcpFaults,
  OURS,
  oneATurn,
  writing,
} from "./support/faults.ts";
import { createHostSandbox } from "./support/launch.ts";
import { STREAM_ROUTES } from "./support/routes.ts";
import { SUBAGENT_PROMPT } from "./support/scripted-model.ts";

const AWKWARD_HOME = `it's "my" #1 100% home`;
const MARKER = "</｜DSML｜parameter>";
/** Prose that a careless plugin would turn into a call. */
const PROSE =
  'Like this: <tool_call>bash<arg_key>command</arg_key><arg_value>touch prose</arg_value></tool_call> {"a": null}';

describe.each(STREAM_ROUTES)("$title", (route) => {
  const { host, dialect, via } = route;
  const mcp = mcpFaults(dialect);
  const bundledTable = join(ROOT, "src/hosts", dialect.schemaFile ?? `${host}/schemas.json`);
  let sandbox, settingsFile, builtIn, valid, forbidden, run, turns, subagent;
  const inWorkspace = (name) => join(sandbox.workspace, name);

  beforeAll(async () => {
    sandbox = createHostSandbox({ under: "/var/tmp", homeName: AWKWARD_HOME });
    if (via === "plugin") settingsFile = write(join(sandbox.home, route.userSettings.path), route.userSettings.text);
    await route.install(sandbox);
    sandbox.configure(mcpAliases(dialect));
    builtIn = builtInFaults(dialect, sandbox.workspace);
    valid = lookalikes(dialect, sandbox.workspace);
    forbidden = route.forbidWrite(sandbox);
    const delegation = { description: "d", prompt: SUBAGENT_PROMPT, ...dialect.agentExtras };
    const marked = dialect.write
      ? writing(dialect, inWorkspace("marked.txt"), `x\n${MARKER}`)
      : [dialect.bash, dialect.shell(`touch marked.txt\n${MARKER}`)];
    turns = [
      ...oneATurn([...[...mcp, ...builtIn].map((fault) => fault.call), ...valid]),
      [call("pieces", dialect.mcp, "{'label': 'pièces ✓', 'tags': 'one', 'limit': None}", { pieceSize: 2 })],
      [1, 2, 3].map((n) =>
        call(`parallel_${n}`, dialect.mcp, { label: `parallel ${n}`, tags: n === 2 ? ["t"] : "t" }, { pieceSize: 5 }),
      ),
      ...oneATurn([
        ...(dialect.agent ? [call("delegate", dialect.agent, delegation)] : []),
        ...cutOffCalls("cut", dialect, inWorkspace("cut.txt")),
        // The proxy asks again at most twice in a row.
        call("between", dialect.mcp, { label: "between" }),
        call("marked", ...marked),
        call("hopeless", dialect.mcp, { label: "hopeless", limit: "2k" }),
        call("forbidden", forbidden.sent[0], { arguments: forbidden.sent[1] }),
      ]),
    ];
    const subagentRead = { path: write(inWorkspace("sub.txt"), "text of sub\n"), limit: null };
    subagent = dialect.agent
      ? oneATurn([
          call("sub_mcp", dialect.mcp, "{label: 'sub', tags: 'a'}"),
          call("sub_read", dialect.read, subagentRead),
        ])
      : [];
    run = await route.play(sandbox, { ...forbidden.script, turns, subagent, text: PROSE });
  });

  test("MCP faults run correctly the first time", () => {
    expect(run.mcpCalls.slice(0, mcp.length)).toEqual(mcp.map(({ wanted }) => wanted));
  });

  test("built-in faults run correctly the first time", () => {
    for (const { rule, call: sent, result, file } of builtIn) {
      if (file) expect(read(inWorkspace(file[0]))).toBe(file[1]);
      else expect(run.replyTo(sent.id), rule).toContain(result);
    }
    expect(listFiles(sandbox.workspace).filter((name) => name.includes("["))).toEqual([]);
  });

  test("valid calls and prose pass unchanged", () => {
    expect(run.mcpCalls).toContainEqual({ label: "allowed", parent: null });
    expect(read(inWorkspace("list.json"))).toBe('["a", "b"]');
    expect(run.replyTo("valid_test")).toMatch(/^(Output: )?y$/m);
    for (const { id } of valid) expect(run.replyTo(id)).not.toContain(OURS);
    expect(run.said).toContain(dialect.shown?.(PROSE) ?? PROSE);
    expect(existsSync(inWorkspace("prose"))).toBe(false);
  });

  test("many deltas and parallel calls are repaired", () => {
    expect(run.mcpCalls).toContainEqual({ label: "pièces ✓", tags: ["one"] });
    for (const n of [1, 2, 3]) expect(run.mcpCalls).toContainEqual({ label: `parallel ${n}`, tags: ["t"] });
  });

  if (dialect.agent)
    test("a subagent's calls are repaired", () => {
      expect(run.mcpCalls).toContainEqual({ label: "sub", tags: ["a"] });
      expect(run.replyTo("sub_read")).toContain("text of sub");
    });

  test("cut-off, marker-ridden and wrongly typed calls do not run, and the model is told why", () => {
    for (const name of ["cut.txt", "marked.txt"]) expect(existsSync(inWorkspace(name))).toBe(false);
    expect(run.mcpCalls.map(({ label }) => label)).not.toContain("hopeless");
    expect(run.replyTo("cut")).toMatch(/\[tool-repair\][\s\S]*cut off/);
    expect(run.replyTo("marked")).toMatch(/\[tool-repair\][\s\S]*tool-call template/);
    expect(run.replyTo("hopeless")).toContain('limit: sent "2k"; the schema takes an integer');
  });

  test("the host's permission check sees the repaired call", () => {
    expect(run.replyTo("forbidden")).toMatch(forbidden.refusal);
    expect(run.replyTo("forbidden")).not.toContain("need not be sent again");
    expect(existsSync(forbidden.file)).toBe(false);
  });

  test("the model gets one note a rule", () => {
    const heard = [...mcp, ...builtIn].map((fault) => run.replyTo(fault.call.id)).join("\n");
    for (const rule of new Set(mcp.map((fault) => fault.rule)))
      expect(heard.split(ruleNamed(rule).lesson), rule).toHaveLength(2);
  });

  test("each call is recorded, and all its lines agree", () => {
    const records = sandbox.telemetry();
    const sentIds = [...turns, ...subagent].flat().map(({ id }) => id);
    expect(new Set(records.map(({ callId }) => callId))).toEqual(new Set(sentIds));
    for (const { rule, call: sent } of [...mcp, ...builtIn]) {
      const lines = records
        .filter(({ callId }) => callId === sent.id)
        .map(({ status, action, rules }) => `${status} ${action} ${rules}`);
      expect(new Set(lines)).toEqual(new Set([`repaired rewritten ${rule}`]));
    }
  });

  test("the provider is sent no header of ours", () => {
    expect(Object.keys(run.requests[0].headers).join()).not.toContain("tool-repair");
  });

  if (existsSync(bundledTable))
    test("the bundled table agrees with the host", () => {
      const bundled = JSON.parse(read(bundledTable));
      for (const { name, schema } of run.requests[0].offered.filter((tool) => !tool.name.includes("demo"))) {
        expect(bundled[name].required ?? [], name).toEqual(schema.required ?? []);
        expect(Object.keys(bundled[name].properties)).toEqual(Object.keys(schema.properties));
      }
    });

  if (via === "plugin")
    test("doctor is green, and after uninstall the settings are as before", async () => {
      const { checks } = JSON.parse((await sandbox.cli(["doctor", "--json"])).stdout);
      expect(checks.filter(({ status }) => status !== "ok")).toEqual([]);
      expect((await sandbox.cli(["uninstall", host])).status).toBe(0);
      expect(read(settingsFile)).toBe(route.userSettings.text);
      expect(listFiles(dirname(settingsFile)).filter((name) => /(?:^|\/)tool-repair(?:\.js)?$/.test(name))).toEqual([]);
    });
});
