// The shared faults on every route that sees the model's reply: after `tool-repair install HOST`, or under the proxy.
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { ruleNamed } from "../../../src/engine/rules/index.ts";
import { listFiles, read, write } from "../../support/sandbox.ts";
import {
  builtInFaults,
  call,
  cutOffCalls,
  lookalikes,
  mcpAliases,
  mcpFaults,
  oneATurn,
  writing,
} from "../support/faults.ts";
import { NOTES, OURS } from "../support/notes.ts";
import { SUBAGENT_PROMPT } from "../support/scripted-model.ts";

const MARKER = "</｜DSML｜parameter>";
/** Prose that a careless plugin would turn into a call. */
const PROSE =
  'Like this: <tool_call>bash<arg_key>command</arg_key><arg_value>touch prose</arg_value></tool_call> {"a": null}';

faults.appliesTo = ({ seesReplies }) => seesReplies;

export function faults(route, scene) {
  const { dialect } = route;
  const { inWorkspace } = scene;
  const mcp = mcpFaults(dialect);
  let builtIn, valid, forbidden, turns, subagent;

  function prepare() {
    const { sandbox } = scene;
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
    return forbidden.script;
  }

  test("MCP faults run correctly the first time", () => {
    expect(scene.run.mcpCalls.slice(0, mcp.length)).toEqual(mcp.map(({ wanted }) => wanted));
  });

  test("built-in faults run correctly the first time", () => {
    for (const { rule, call: sent, result, file } of builtIn) {
      if (file) expect(read(inWorkspace(file[0]))).toBe(file[1]);
      else expect(scene.run.replyTo(sent.id), rule).toContain(result);
    }
    expect(listFiles(scene.sandbox.workspace).filter((name) => name.includes("["))).toEqual([]);
  });

  test("valid calls and prose pass unchanged", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "allowed", parent: null });
    expect(read(inWorkspace("list.json"))).toBe('["a", "b"]');
    expect(scene.run.replyTo("valid_test")).toMatch(/^(Output: )?y$/m);
    for (const { id } of valid) expect(scene.run.replyTo(id)).not.toContain(OURS);
    expect(scene.run.said).toContain(dialect.shown?.(PROSE) ?? PROSE);
    expect(existsSync(inWorkspace("prose"))).toBe(false);
  });

  test("many deltas and parallel calls are repaired", () => {
    expect(scene.run.mcpCalls).toContainEqual({ label: "pièces ✓", tags: ["one"] });
    for (const n of [1, 2, 3]) expect(scene.run.mcpCalls).toContainEqual({ label: `parallel ${n}`, tags: ["t"] });
  });

  if (dialect.agent)
    test("a subagent's calls are repaired", () => {
      expect(scene.run.mcpCalls).toContainEqual({ label: "sub", tags: ["a"] });
      expect(scene.run.replyTo("sub_read")).toContain("text of sub");
    });

  test("cut-off, marker-ridden and wrongly typed calls do not run, and the model is told why", () => {
    for (const name of ["cut.txt", "marked.txt"]) expect(existsSync(inWorkspace(name))).toBe(false);
    expect(scene.run.mcpCalls.map(({ label }) => label)).not.toContain("hopeless");
    expect(scene.run.replyTo("cut")).toMatch(/\[tool-repair\][\s\S]*cut off/);
    expect(scene.run.replyTo("marked")).toMatch(/\[tool-repair\][\s\S]*tool-call template/);
    expect(scene.run.replyTo("hopeless")).toContain('limit: sent "2k"; the schema takes an integer');
  });

  test("the host's permission check sees the repaired call", () => {
    expect(scene.run.replyTo("forbidden")).toMatch(forbidden.refusal);
    expect(scene.run.replyTo("forbidden")).not.toMatch(NOTES.saysItRan);
    expect(existsSync(forbidden.file)).toBe(false);
  });

  test("the model gets one note a rule", () => {
    const heard = [...mcp, ...builtIn].map((fault) => scene.run.replyTo(fault.call.id)).join("\n");
    for (const rule of new Set(mcp.map((fault) => fault.rule)))
      expect(heard.split(ruleNamed(rule).lesson), rule).toHaveLength(2);
  });

  test("each call is recorded, and all its lines agree", () => {
    const { records } = scene.run;
    const sentIds = [...turns, ...subagent].flat().map(({ id }) => id);
    expect(new Set(records.map(({ callId }) => callId))).toEqual(new Set(sentIds));
    for (const { rule, call: sent } of [...mcp, ...builtIn]) {
      const lines = records
        .filter(({ callId }) => callId === sent.id)
        .map(({ status, action, rules }) => `${status} ${action} ${rules}`);
      expect(new Set(lines)).toEqual(new Set([`repaired rewritten ${rule}`]));
    }
  });

  return {
    prepare,
    turns: () => turns.map((calls) => ({ calls, text: PROSE })),
    subagent: () => subagent.values(),
  };
}
