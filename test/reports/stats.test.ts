import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { BINARY, toLines, write } from "../support/sandbox.ts";
import { CROWD, crowdedRecords } from "./sample-records.ts";
import { FAULT, HOSTILE_NAMES, onTerminal, recordOf, sandboxWith } from "./support.ts";

const totalOf = async (records, ...args) => (await sandboxWith(records).report("stats", ...args)).total;
const at = (minute) => `2026-03-01T10:0${minute}:00.000Z`;

test("every figure is counted, in every grouping", async () => {
  const report = await sandboxWith([
    FAULT,
    {},
    { ...FAULT, action: "rewritten", rules: ["optional-null", "alias"] },
    { status: "rejected", action: "host-refused", tool: "Bash", paths: [""], model: "kimi", host: "dsh" },
    { status: "unchecked", model: null, time: "2026-03-02T00:00:00.000Z" },
  ]).report("stats");
  expect(report.total).toMatchObject({
    calls: 5,
    faults: 3,
    faultRate: 0.6,
    checkedFaultRate: 0.75,
    repairable: 2,
    refused: 1,
    repairedInPlace: 1,
    blocked: 1,
    hostRefused: 1,
    correctedNextTry: 1,
    unchecked: 1,
    saved: 1,
    stopped: 1,
    letThrough: 1,
    leaks: 0,
  });
  const brief = (rows) => rows.map((row) => `${row.name} ${(row.total ?? row).faults}/${(row.total ?? row).calls}`);
  expect(brief(report.models)).toEqual(["glm-5 2/3", "kimi 1/1", "(unknown) 0/1"]);
  expect(brief(report.tools)).toEqual(["Read 2/4", "Bash 1/1"]);
  expect(brief(report.rules)).toEqual(["optional-null 2/2", "(no safe repair) 1/1", "alias 1/1"]);
  expect(brief(report.hosts)).toEqual(["claude-code 2/4", "dsh 1/1"]);
  expect(brief(report.days)).toEqual(["2026-03-01 3/4", "2026-03-02 0/1"]);
  expect(report.fields).toEqual([
    { tool: "Read", path: "/limit", faults: 2 },
    { tool: "Bash", path: "", faults: 1 },
  ]);
});

describe("the lines of one call", () => {
  const lines = [{ status: "unchecked" }, { ...FAULT, action: "guided", model: null }, { action: "rewritten" }];

  test.each([[lines], [lines.toReversed()]])("fold to its fault and its weightiest action", async (order) => {
    const { models } = await sandboxWith(order.map((line) => ({ ...line, callId: "a" }))).report("stats");
    expect(models).toMatchObject([{ name: "glm-5", total: { calls: 1, faults: 1, repairedInPlace: 1, unchecked: 0 } }]);
  });

  test("share host, session, id and tool, and both DSH bridges are one host", async () => {
    const others = [{}, { session: "t" }, { tool: "Bash" }, { callId: "b" }, { host: "dsh" }, { host: "dsh-codex" }];
    expect((await totalOf(others.map((line) => ({ callId: "a", ...line })))).calls).toBe(5);
  });

  test("fold however far apart they are", async () => {
    const calls = Array.from({ length: 20_000 }, (_, index) => ({ callId: `c${index}`, session: `s${index % 700}` }));
    const again = calls.map((call) => ({ ...call, ...FAULT }));
    expect(await totalOf([...calls, ...again])).toMatchObject({ calls: 20_000, faults: 20_000 });
  });
});

test.each([
  ["with another tool in between", 1, [FAULT, { tool: "Bash" }, {}]],
  ["by time, not by place in the file", 1, [{ time: at(2) }, { ...FAULT, time: at(1) }]],
  ["only for the last of two faults", 1, [FAULT, FAULT, {}]],
  ["not by an earlier call", 0, [{ ...FAULT, time: at(2) }, { time: at(1) }]],
  ["not in another session", 0, [FAULT, { session: "t" }]],
  ["not without a session", 0, [{ ...FAULT, session: null }, { session: null }]],
  ["not after a repair in place", 0, [{ ...FAULT, action: "rewritten" }, {}]],
  ["not by an unchecked call", 0, [FAULT, { status: "unchecked" }, {}]],
])("corrected on the next try: %s", async (_, expected, records) => {
  expect((await totalOf(records)).correctedNextTry).toBe(expected);
});

describe("filters", () => {
  const sandbox = sandboxWith([
    { ...FAULT, time: "2020-03-01T23:59:59.000Z" },
    { time: "2020-03-02T00:00:00.000Z", model: "Kimi-K3" },
    { time: new Date().toISOString(), host: "dsh-codex", tool: "mcp__a__b" },
  ]);

  test.each([
    ["--since 7d", { calls: 1, faults: 0 }],
    ["--since 2020-03-02", { calls: 2, faults: 0 }],
    ["--until 2020-03-01", { calls: 1, correctedNextTry: 1 }],
    ["--until 2020-03-02T01:00+01:00", { calls: 1 }],
    ["--model kimi", { calls: 1 }],
    ["--host dsh", { calls: 1 }],
    ["--tool mcp__*", { calls: 1 }],
    ["--tool Read --model glm", { calls: 1, faults: 1 }],
  ])("%s", async (flags, expected) => {
    expect((await sandbox.report("stats", ...flags.split(" "))).total).toMatchObject(expected);
  });

  test("that match nothing say so", async () => {
    const { stdout } = await sandbox.cli(["stats", "--model", "qwen"]);
    expect(stdout).toMatch(
      /^0 calls \(model qwen\)\n\nThe filters left out 3 calls.\nNo call matches. Run .* wider filters/,
    );
  });

  test.each([
    ["--since 7", "an age such as"],
    ["--until 2026-02-30", "a date such as"],
    ["--since 1d --until 2d", "--since must be earlier"],
    ["--host claude", "claude-code, dsh"],
    ["--by tool,loop", "The tables are model, tool"],
    ["--model ", "cannot be empty"],
    ["--json --csv", "cannot be used with"],
    ["--html absent/report.html", "its folder does not exist"],
  ])("%s is an error", async (flags, cause) => {
    const result = await sandbox.cli(["stats", ...flags.split(" ")]);
    expect(result).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(cause) });
  });
});

test("torn and foreign lines are skipped and counted", async () => {
  const sandbox = sandboxWith([{}]);
  const foreign = [{ v: 2 }, { time: "soon" }, { status: "fine" }, { tool: 3 }, { rules: [1] }].map(recordOf);
  appendFileSync(sandbox.log, `${toLines([...foreign, null, []])}\n\0\0\n{"v":1,`);
  expect(await sandbox.report("stats")).toMatchObject({ total: { calls: 1 }, skippedLines: 9 });
  expect((await sandbox.cli(["stats"])).stdout).toContain("Skipped 9 lines that could not be read.");
});

test("an overlong foreign line counts once, and spoils no other", async () => {
  const sandbox = sandboxWith([{}]);
  appendFileSync(sandbox.log, `${"x".repeat(1_000_000)}\n${JSON.stringify(recordOf({}))}`);
  expect(await sandbox.report("stats")).toMatchObject({ total: { calls: 2 }, skippedLines: 1 });
});

describe("with no data", () => {
  test("it says how to get some, and keeps JSON clean", async () => {
    const sandbox = sandboxWith();
    expect((await sandbox.cli(["stats"])).stdout).toMatch(/^No calls.*tool-repair scan.*tool-repair install/s);
    expect((await sandbox.report("stats")).total).toMatchObject({ calls: 0, faultRate: 0 });
  });

  test.each([
    ["cordis.patch.yml", "", "tool-repair check", true],
    ["profiles/web/cordis.patch.yml", "", "tool-repair check", true],
    ["cordis.patch.yml", "", "other-hook", false],
    ["cordis.patch.yml", "# ", "tool-repair check", false],
  ])("a bridge in %s, marked %j, running %s, asks for an import: %s", async (file, mark, command, expected) => {
    const sandbox = sandboxWith();
    const DSH_HOME = join(sandbox.root, "dsh");
    write(join(DSH_HOME, file, "../hooks.json"), { command });
    const row = "{ name: '@deepseek-ai/dsh-hooks-codex', config: { configPath: hooks.json, a: !!js 'b' } }";
    write(join(DSH_HOME, file), `${mark}- insert: [${row}]\n`);
    expect((await sandbox.cli(["stats"], { env: { DSH_HOME } })).stdout.includes("DSH's bridge")).toBe(expected);
  });
});

describe("printing", () => {
  const hostile = sandboxWith(HOSTILE_NAMES.map((name) => ({ ...FAULT, model: name, tool: name, paths: [name] })));

  test.each([[[]], [["--csv"]], [["--json"]]])("hostile names cannot steer a terminal: %j", async (flags) => {
    const { stdout } = await hostile.cli(["stats", ...flags]);
    expect(stdout).toContain("\\u001b[2J\\u009b31m");
    expect(stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(stdout).not.toMatch(/^forged/m);
  });

  test("JSON gives hostile names back as they were", async () => {
    expect((await hostile.report("stats")).tools.map(({ name }) => name).sort()).toEqual(HOSTILE_NAMES.toSorted());
  });

  test("CSV has whole rows and no formulas", async () => {
    const sandbox = sandboxWith([{ ...FAULT, model: '=A1,"x"', tool: " +1;@b", paths: ["-2"] }]);
    const lines = (await sandbox.cli(["stats", "--csv"])).stdout.trimEnd().split("\n");
    expect(lines.slice(0, 2)).toEqual([
      "model,group,name,field,calls,faults,faultRate,repairable,refused,repairedInPlace,blocked,hostRefused,correctedNextTry,unchecked,saved,stopped,letThrough,leaks,checkedFaultRate,stalls,nudges,callsAfterNudge,loops,extraRequests,extraInputTokens,extraOutputTokens,faultsWithoutSchema,stallRate,nudgeSuccessRate,copiedCalls",
      ",total,,,1,1,1,1,0,0,1,0,0,0,0,1,0,0,1,0,0,0,0,0,0,0,0,0,,0",
    ]);
    expect(lines.at(-1)).toBe(`"'=A1,""x""",field,"' +1;'@b",'-2,,1${",".repeat(24)}`);
  });

  test("columns line up under wide characters, and long tables are cut unless --all", async () => {
    const sandbox = sandboxWith(
      Array.from({ length: 3000 }, (_, index) => ({ tool: index % 2 ? `读取${index}` : `t${index}` })),
    );
    expect((await sandbox.cli(["stats", "--by", "tool"])).stdout).toContain("and 2,988 more");
    const rows = (await sandbox.cli(["stats", "--all"])).stdout.match(/^(?:读取|t)\d.*/gm);
    expect(rows).toHaveLength(3000);
    expect(new Set(rows.map((row) => Bun.stringWidth(row))).size).toBe(1);
  });

  test("the answer comes first, and every table fits 80 columns", async () => {
    const { cli } = sandboxWith([...crowdedRecords()]);
    const { stdout } = await cli(["stats"]);
    expect(stdout).toMatch(
      /^Fault rate: 9.5% \(1,154 faults.*\n +Saved +1,006 .*\n +Stopped +148 .*\n +Let through +0 /m,
    );
    expect(stdout).toContain(`Worst model: ${CROWD.worst}, 34.0%`);
    expect(stdout.match(/^By .*/gm)).toEqual(["By model"]);
    expect(stdout).toMatch(/unchecked\s+60 +0 +n\/a/);
    const tables = (await cli(["stats", "--by", "tool,field", "--by", "rule,host,day"])).stdout;
    expect(tables.match(/^By .*/gm)).toHaveLength(5);
    expect((stdout + tables).split("\n").filter((line) => Bun.stringWidth(line) > 80)).toEqual([]);
  });

  test("a model with a handful of calls is never the worst", async () => {
    const many = Array(20).fill({});
    const worstOf = async (records) => (await sandboxWith(records).report("stats")).worstModel;
    expect(await worstOf([{ ...FAULT, model: "rare" }, FAULT, ...many])).toBe("glm-5");
    expect(await worstOf([{ ...FAULT, model: "rare" }, ...many])).toBe(null);
    expect(await worstOf(many)).toBe(null);
  });

  test("colour is for a terminal without NO_COLOR", async () => {
    const { env, cli } = sandboxWith([{}]);
    expect(await onTerminal([BINARY, "stats"], env)).toContain("\u001b[1mBy model");
    expect(await onTerminal([BINARY, "stats"], { ...env, NO_COLOR: "1" })).toContain("\nBy model\r");
    expect((await cli(["stats"])).stdout).not.toContain("\u001b");
  });
});
