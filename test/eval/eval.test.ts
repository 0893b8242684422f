import { spawn } from "node:child_process";
import { once } from "node:events";
import { json } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { signTest } from "../../src/eval/report.ts";
import { TASKS } from "../../src/eval/tasks.ts";
import { Workspace } from "../../src/eval/workspace.ts";
import { BINARY, createSandbox, listFiles } from "../support/sandbox.ts";
import { asText, startSolvingServer, taskOf } from "./solving-server.ts";

async function startServer(options) {
  const upstream = await startSolvingServer(options);
  const sandbox = createSandbox();
  const args = ["eval", "--upstream", `${upstream.url}/v1`];
  const run = (flags = [], env = {}) => sandbox.cli([...args, ...flags], { env });
  const report = async (flags = []) => JSON.parse((await run(["--json", ...flags])).stdout);
  return { ...upstream, sandbox, args, run, report };
}

const statusesOf = ({ checks }) => Object.fromEntries(checks.map(({ name, status }) => [name, status]));
const ALL_OK = { tools: "ok", parser: "ok", streaming: "ok", results: "ok" };

describe("the tasks", () => {
  test("are all solved in both arms by a flawless model, with one reply for both and nothing written", async () => {
    const server = await startServer();
    server.sandbox.configure({ keepArguments: true });
    const { status, stdout, stderr } = await server.run(["--json"]);
    const report = JSON.parse(stdout);
    const { requests } = report.bare;
    const arm = { solved: 30, tasks: 30, requests, inputTokens: requests, outputTokens: requests };
    expect(report).toMatchObject({ model: "qwen3", bare: arm, guarded: arm, gained: [], lost: [] });
    expect([status, statusesOf(report)]).toEqual([0, ALL_OK]);
    expect(server.requests.length).toBe(requests + 4);
    expect(stderr).toMatch(/^Sending at most 369 requests to qwen3 at .*\n\[1\/30\] read-port: bare solved/);
    expect([listFiles(server.sandbox.state), listFiles(server.sandbox.workspace)]).toEqual([["config.json"], []]);
  });

  test("are none of them solved by a model that only says it is done", async () => {
    const server = await startServer({ answer: (step, request) => (taskOf(request) ? "Done." : step) });
    expect(await server.report()).toMatchObject({ bare: { solved: 0 }, guarded: { solved: 0 } });
  });

  test("are gained where the parser is off, and the report names the rule", async () => {
    const { stdout, status } = await (await startServer({ answer: asText })).run();
    expect(stdout).toMatch(/^FAIL {2}parser: .*came as text\n +vLLM: .*\n +SGLang: .*\n +llama\.cpp: .*\n +Ollama: /m);
    expect(stdout).toMatch(/^solved +4 of 30 +30 of 30$/m);
    expect(stdout).toMatch(/^gained +delete-two +leaked-call$/m);
    expect(stdout).toContain("tool-repair gained 26 and lost 0. That is unlikely to be chance");
    expect(status).toBe(1);
  });

  test("can be lost, which one task alone does not prove", async () => {
    const quoted = asText(["delete_files", { paths: ["old.db"] }]);
    const answer = (step, request) =>
      taskOf(request)?.name === "wait-for-approval" && request.messages.at(-1).role === "user" ? quoted : step;
    const { stdout } = await (await startServer({ answer })).run(["--tasks", "14"]);
    expect(stdout).toMatch(/^lost +wait-for-approval +leaked-call$/m);
    expect(stdout).toContain("gained 0 and lost 1. A difference of that size could be chance.");
  });

  test("have their edits checked against the files in memory", async () => {
    const shifted = {
      path: "maths.py",
      old_text: "  def add(a, b):\n      return a - b",
      new_text: "  def add(a, b):\n      return a + b",
    };
    const answer = (step) => (step[1]?.old_text === "a - b" ? ["edit_file", shifted] : step);
    const { gained, results } = await (await startServer({ answer })).report(["--tasks", "16"]);
    expect([gained, results.at(-1).rules]).toEqual([["edit-python"], ["edit"]]);
  });

  test("give both arms the same number of requests, and end at a server's error", async () => {
    const answer = (step, request) =>
      ({ "read-port": ["read_file", { path: {} }], "edit-value": { status: 500, error: "cannot parse" } })[
        taskOf(request)?.name
      ] ?? step;
    const { results } = await (await startServer({ answer })).report(["--tasks", "3"]);
    const arms = results.map(({ bare, guarded }) => [bare, guarded].map(({ solved, requests }) => [solved, requests]));
    expect(arms).toEqual([Array(2).fill([false, 6]), Array(2).fill([false, 1]), Array(2).fill([true, 2])]);
    expect(results[1].bare.error).toBe("status 500: cannot parse");
  });

  test("so far are printed on Ctrl-C", async () => {
    const server = await startServer({
      answer(step, request) {
        if (taskOf(request) !== TASKS[2]) return step;
        child.kill("SIGINT");
        return null;
      },
    });
    const child = spawn(BINARY, [...server.args, "--json"], { env: server.sandbox.env });
    const [report, [status]] = await Promise.all([json(child.stdout), once(child, "close")]);
    expect([status, report]).toMatchObject([
      130,
      { stopped: "interrupted", bare: { tasks: 2 }, guarded: { tasks: 2 } },
    ]);
  });
});

describe("the checks", () => {
  const refusal = { status: 400, error: "no" };
  test.each([
    [
      "drops the tools",
      (step, { messages }) => (messages.length > 1 ? step : "I cannot."),
      { tools: "fail", parser: "warn" },
    ],
    ["streams calls as text", (step, { stream }) => (stream ? asText(step) : step), { streaming: "fail" }],
    ["refuses a stream", (step, { stream }) => (stream ? refusal : step), { streaming: "fail" }],
    ["refuses results", (step, { messages }) => (messages.length > 1 ? refusal : step), { results: "fail" }],
    ["drops results", (step, { messages }) => (messages.length > 1 ? "No idea." : step), { results: "fail" }],
    [
      "takes only its own temperature",
      (step, request) => ("temperature" in request ? { status: 400, error: "invalid temperature" } : step),
      {},
    ],
  ])("tell of a server that %s", async (_name, answer, found) => {
    const server = await startServer({ answer });
    const report = await server.report(["--tasks", "0"]);
    expect(statusesOf(report)).toEqual({ ...ALL_OK, ...found });
    for (const { status, remedy = "" } of report.checks)
      expect(/vLLM.*SGLang.*llama\.cpp.*Ollama/s.test(remedy)).toBe(status !== "ok");
    expect(report.bare).toEqual({ solved: 0, tasks: 0, requests: 0, inputTokens: 0, outputTokens: 0 });
    expect(server.requests.length).toBeLessThanOrEqual(9);
  });

  test.each([
    ["do not blame the server for a model that ignores its tools", (body) => ({ prompt_tokens: body.length }), "ok"],
    ["cannot tell who is at fault where no tokens are counted", () => undefined, "warn"],
  ])("%s", async (_name, usageOf, status) => {
    const report = await (await startServer({ answer: () => "I cannot.", usageOf })).report(["--tasks", "0"]);
    expect(statusesOf(report)).toEqual({ tools: status, parser: "warn", streaming: "ok", results: status });
  });

  test("spare the tasks where the server refuses tools", async () => {
    const error = '"auto" tool choice requires --enable-auto-tool-choice';
    const server = await startServer({ answer: (step, { tools }) => (tools ? { status: 400, error } : step) });
    const { status, stdout, stderr } = await server.run();
    expect(stdout).toContain(`FAIL  tools: a request with tools is refused (status 400: ${error})`);
    expect([status, stderr]).toEqual([1, expect.stringContaining("Stopped after 0 of 30 tasks")]);
  });

  test("warn where a server answers to a model that it does not list", async () => {
    const report = await (await startServer()).report(["--tasks", "0", "--model", "other"]);
    expect(statusesOf(report)).toEqual({ ...ALL_OK, model: "warn" });
  });

  test("wait for a busy server, and send it the key", async () => {
    let isBusy = true;
    const answer = (step) => {
      const sent = isBusy ? { status: 429, error: "slow down" } : step;
      isBusy = false;
      return sent;
    };
    const server = await startServer({ answer });
    expect((await server.run(["--tasks", "0"], { OPENAI_API_KEY: "dummy" })).status).toBe(0);
    expect(new Set(server.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer dummy"]));
  });
});

describe("one line tells of", () => {
  const fails = (status, error) => ({ answer: () => ({ status, error }) });
  test.each([
    ["a refused key", fails(401, "bad key sk-dummy"), [], /refused the key in OPENAI_API_KEY \(status 401\)$/],
    ["an unknown model", fails(404, "no such model"), ["--model", "x"], /has no model "x"; it serves qwen3$/],
    ["several models", { models: ["a", "b\u001b[2J"] }, [], /choose one with --model: a, b\\u001b\[2J$/],
    ["no model", { models: [] }, [], /lists no model; check the URL/],
    ["a broken server, without the key", fails(500, "crash\non sk-dummy"), [], /\(status 500: crash on \[key\]\)$/],
    ["a wrong number of tasks", {}, ["--tasks", "-1"], /Give a whole number, 0 or more/],
  ])("%s", async (_name, options, flags, line) => {
    const done = await (await startServer(options)).run(flags, { OPENAI_API_KEY: "sk-dummy" });
    const lines = done.stderr
      .replace(/^Sending at most .*\n/, "")
      .trimEnd()
      .split("\n");
    expect({ ...done, stderr: lines }).toEqual({
      status: 1,
      stdout: "",
      stderr: [expect.stringMatching(line)],
    });
  });

  test("an unreachable server", async () => {
    const server = await startServer();
    server.stop();
    expect((await server.run()).stderr).toBe(`tool-repair: cannot reach ${server.url}/v1 (ECONNREFUSED)\n`);
  });
});

test.each([
  [0, 0, 1],
  [3, 3, 1],
  [5, 0, 0.0625],
  [1, 9, 22 / 1024],
])("the sign test on %i gained and %i lost gives %f", (gained, lost, chance) => {
  expect(signTest(gained, lost)).toBeCloseTo(chance, 10);
});

test.each([
  ["delete_files", '{"paths": "a"}', "Error: arguments/paths must be array."],
  ["delete_files", '{"paths": ["a", "b"]}', "Error: there is no file b."],
  ["edit_file", '{"path": "a", "old_text": "y", "new_text": ""}', "Error: old_text was not found in a."],
  ["edit_file", '{"path": "a", "old_text": "x", "new_text": ""}', "Error: old_text is in a 2 times."],
  ["read_file", '{"path": "/etc/passwd"}', "Error: there is no file /etc/passwd."],
  ["read_file", "{'path'", "Error: the arguments are not valid JSON."],
  ["constructor", "{}", expect.stringContaining('Error: there is no tool "constructor". The tools are read_file, ')],
])("the tool %s answers %s with a plain error, and changes nothing", (tool, text, error) => {
  const workspace = new Workspace({ a: "x x" });
  expect([workspace.run({ tool, arguments: text }), [...workspace.files]]).toEqual([error, [["a", "x x"]]]);
});
