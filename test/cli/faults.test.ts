import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, rmSync, statSync, truncateSync, watch } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createSession, RECORD } from "../support/logs.ts";
import { BINARY, createSandbox, listFiles, parseLines, read, run, write } from "../support/sandbox.ts";

const VALID = { label: "a" };
const FAULTY = { label: "a", limit: null };
const SILENT = { status: 0, stdout: "", stderr: "" };

function start(host = "claude-code", options = {}) {
  const box = createSandbox();
  return { box, session: createSession(box.root, host, options) };
}

function expectCorrection({ status, stdout }) {
  expect(status).toBe(0);
  expect(JSON.parse(stdout).hookSpecificOutput.permissionDecisionReason).toContain('Corrected call: {"label":"a"}');
}

function expectComplaint({ status, stdout, stderr }, cause) {
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr).toMatch(/^tool-repair: .*\n$/);
  expect(stderr).toMatch(cause);
}

const inShell = (box, script, payload, ...wrapper) => {
  const [command, ...args] = [...wrapper, "sh", "-c", script, BINARY];
  return run(command, args, { env: box.env, cwd: box.workspace, input: JSON.stringify(payload) });
};

describe("standard input", () => {
  test.each([
    ["", /empty/],
    [" \n", /empty/],
    ['{"tool_name": "Read", "tool_input": {"file_pa', /line 1, column \d+: not valid JSON/],
    ["hello", /not valid JSON/],
    ["[]", /not a JSON object/],
    ["null", /not a JSON object/],
    ["{}", /no "tool_name"/],
    ['{"tool_name": 7, "tool_input": {}}', /no "tool_name"/],
    ['{"tool_name": "Read"}', /no "tool_input"/],
    [Buffer.from([0x7b, 0xff, 0x7d]), /not valid UTF-8/],
  ])("%j", async (input, cause) => {
    expectComplaint(await createSandbox().cli(["check"], { input }), cause);
  });

  test("that is never closed", async () => {
    const { box, session } = start();
    const [whole, nothing, disabled] = await Promise.all([
      box.check(session.before(RECORD, FAULTY), [], { keepStdinOpen: true }),
      box.cli(["check"], { keepStdinOpen: true }),
      box.cli(["check"], { keepStdinOpen: true, env: { TOOL_REPAIR_DISABLE: "1" } }),
    ]);
    expectCorrection(whole);
    expectComplaint(nothing, /empty/);
    expect(disabled).toEqual(SILENT);
  });

  test("that is closed, or never ends", async () => {
    const box = createSandbox();
    expectComplaint(await inShell(box, '"$0" check <&-'), /empty/);
    expectComplaint(await inShell(box, 'yes | "$0" check'), /larger than the limit/);
  });

  test("with fields of the wrong type", async () => {
    const odd = { session_id: {}, transcript_path: 7, model: [], tool_use_id: null, agent_id: true };
    const { box, session } = start();
    await box.check(session.before(RECORD, VALID));
    expectCorrection(await box.check(session.before(RECORD, FAULTY, odd)));
    expectCorrection(await box.check(session.before(RECORD, FAULTY, { transcript_path: "a\0b" })));
  });
});

describe("schemas", () => {
  const statusWith = async (schema, input) => {
    const { box, session } = start("claude-code", { tools: { [RECORD]: schema } });
    const results = [await box.check(session.after(RECORD, input)), await box.check(session.after(RECORD, input))];
    expect(results).toMatchObject(Array(2).fill({ status: 0, stdout: "" }));
    return [...new Set(results.map(({ stderr }) => JSON.parse(stderr).status))].join();
  };

  test.each([
    ["a corrupt type", { type: "objekt" }, { a: 1 }, "unchecked"],
    ["a corrupt keyword", { type: "object", required: 7 }, { a: 1 }, "unchecked"],
    ["a reference to nothing", { properties: { a: { $ref: "#/nowhere" } } }, { a: 1 }, "unchecked"],
    ["a reference to itself", { $ref: "#" }, { a: 1 }, "unchecked"],
    ["references that branch for ever", { anyOf: [{ $ref: "#" }, { $ref: "#" }] }, { a: 1 }, "unchecked"],
    ["sound recursion", { type: "object", properties: { a: { $ref: "#" } } }, { a: { a: {} } }, "valid"],
    [
      "a slow pattern",
      { properties: { a: { pattern: "^(?:(a+)+b|a+!)$" } } },
      { a: `${"a".repeat(60)}!` },
      /^(unchecked|valid)$/,
    ],
    [
      "a slow pattern with a backreference",
      { properties: { a: { pattern: "^(?:(a+)+\\1b|a+!)$" } } },
      { a: `${"a".repeat(30)}!` },
      /^(unchecked|valid)$/,
    ],
    ["a broken pattern", { properties: { a: { pattern: "(" } } }, { a: "a" }, "unchecked"],
  ])("with %s", async (_name, schema, input, status) => {
    expect(await statusWith(schema, input)).toMatch(status);
  });

  test("a remote reference is never fetched", async () => {
    let requests = 0;
    const server = createServer((_request, response) => response.end(`${++requests}`)).listen(0, "127.0.0.1");
    await once(server, "listening");
    const schema = { properties: { a: { $ref: `http://127.0.0.1:${server.address().port}/a.json` } } };
    expect(await statusWith(schema, { a: 1 }).finally(() => server.close())).toBe("unchecked");
    expect(requests).toBe(0);
  });

  test("an empty or unusable schema under --schemas is never passed over in silence", async () => {
    const box = createSandbox();
    const checkWith = (schema) => {
      write(join(box.workspace, "t.json"), schema);
      return box.check({ tool_name: "t", tool_input: VALID }, ["--schemas", "."]);
    };
    expectComplaint(await checkWith(""), /t.json: the file is empty/);
    expect(await checkWith({ type: "OBJECT" })).toEqual({
      ...SILENT,
      stderr: expect.stringMatching(/t.json: .*OBJECT\n$/),
    });
  });

  test("a corrupt file is named under --schemas, and passed over in the cache", async () => {
    const box = createSandbox();
    write(join(box.state, `schemas/${RECORD}.json`), '{\n"type": ');
    const payload = { tool_name: RECORD, tool_input: VALID };
    expectComplaint(await box.check(payload, ["--schemas", join(box.state, "schemas")]), /record.json: line 2/);
    expect(await box.check(payload)).toEqual(SILENT);
  });
});

describe.each(["claude-code", "dsh", "dsh-codex"])("the log on %s", (host) => {
  test.each([
    ["is missing", (path) => rmSync(path)],
    ["is noise", (path) => write(path, crypto.getRandomValues(new Uint8Array(60_000)))],
    ["is cut inside its first record", (path) => truncateSync(path, 40)],
    ["is a folder", (path) => [rmSync(path), mkdirSync(path)]],
    ["is a pipe that nobody writes to", (path) => [rmSync(path), spawnSync("mkfifo", [path])]],
  ])("%s", async (_name, damage) => {
    const { box, session } = start(host);
    await box.check(session.before(RECORD, VALID));
    damage(session.log);
    expect(await box.check(session.before(RECORD, VALID))).toEqual(SILENT);
    expect(await createSandbox().check(session.before(RECORD, VALID))).toEqual(SILENT);
  });
});

describe("the disk", () => {
  const canMount = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).status === 0;

  async function expectUsualVerdicts(box, session, runWith) {
    expectCorrection(await runWith(session.before(RECORD, FAULTY)));
    const { status, stderr } = await runWith(session.after(RECORD, VALID));
    expect(status).toBe(0);
    expect(parseLines(stderr)).toMatchObject([{ status: "valid", model: "deepseek-v4" }]);
    expect(listFiles(box.workspace)).toEqual([]);
  }

  test("has no place for the state folder", async () => {
    const { box, session } = start("dsh");
    write(box.state, "");
    await expectUsualVerdicts(box, session, (payload) => box.check(payload));
  });

  test.skipIf(!canMount).each([
    ["read-only", 'mount -t tmpfs -o ro none "$HOME"'],
    ["full", 'mount -t tmpfs -o size=4k none "$HOME" && head -c 4096 /dev/zero > "$HOME/filler"'],
  ])("is %s", async (_name, mount) => {
    const { box, session } = start("dsh");
    await expectUsualVerdicts(box, session, (payload) =>
      inShell(box, `${mount} && "$0" check`, payload, "unshare", "-rm"),
    );
  });

  test.skipIf(!existsSync("/dev/full"))("is full under stderr or stdout", async () => {
    const { box, session } = start();
    expectCorrection(await inShell(box, '"$0" check 2>/dev/full', session.before(RECORD, FAULTY)));
    expect(box.telemetry()).toHaveLength(1);
    expectComplaint(await inShell(box, '"$0" check >/dev/full', session.before(RECORD, FAULTY)), /ENOSPC/);
  });
});

describe("state", () => {
  const manyTools = Object.fromEntries(
    Array.from({ length: 1500 }, (_, index) => [`tool${index}`, { type: "object" }]),
  );

  test("a kill during a cache write leaves only whole files, and the next run completes the cache", async () => {
    const { box, session } = start("dsh");
    session.append(session.records.tools(manyTools));
    const folder = join(box.state, "schemas/dsh");
    mkdirSync(folder, { recursive: true });
    const child = spawn(BINARY, ["check"], { env: box.env, stdio: ["pipe", "ignore", "ignore"] });
    const watcher = watch(folder, () => child.kill("SIGKILL"));
    child.stdin.end(JSON.stringify(session.before(RECORD, FAULTY)));
    await once(child, "exit");
    watcher.close();
    expectCorrection(await box.check(session.before(RECORD, FAULTY)));
    const stored = listFiles(folder).filter((name) => name.endsWith(".json"));
    expect(stored.map((name) => JSON.parse(read(join(folder, name))).tool).sort()).toEqual(
      [...Object.keys(manyTools), RECORD].sort(),
    );
  });

  test.each([
    ["emptied", () => ""],
    ["cut in half", (text) => text.slice(0, text.length / 2)],
    ["of another shape", () => '{"version":1,"offset":-5,"record":7,"tool":"x"}\n'],
    ["of another shape, with no more than a version", () => '{"version":1}'],
  ])("files that are %s change no verdict", async (_name, damage) => {
    const { box, session } = start();
    const payload = session.before(RECORD, FAULTY);
    await box.check(payload);
    for (const path of listFiles(box.state).map((name) => join(box.state, name)))
      if (statSync(path).isFile()) write(path, damage(read(path)));
    expect((await box.check({ ...payload, hook_event_name: "PostToolUse" })).answer.additionalContext).toContain(
      "Corrected",
    );
    expectCorrection(await box.check(payload));
    expect(await box.check(session.before(RECORD, VALID))).toEqual(SILENT);
  });

  test("many hooks at once lose no line and give one note", async () => {
    const { box, session } = start();
    const payloads = Array.from({ length: 40 }, (_, index) =>
      index % 2 ? session.before(RECORD, FAULTY) : session.after(RECORD, VALID),
    );
    const results = await Promise.all(payloads.map((payload) => box.check(payload, ["--mode", "rewrite"])));
    expect(results.filter(({ answer }) => answer?.updatedInput)).toHaveLength(20);
    expect(results.filter(({ answer }) => answer?.additionalContext)).toHaveLength(1);
    expect(
      box
        .telemetry()
        .map(({ callId }) => callId)
        .sort(),
    ).toEqual(payloads.map(({ tool_use_id }) => tool_use_id).sort());
  });
});

describe("names", () => {
  const schema = { type: "object", properties: { label: { type: "string" }, limit: { type: "integer" } } };

  test.each(["../x", "../../../x", "/x", "..", "a\\b", "a\0b", "a\tb\n", "__proto__", "constructor", "x".repeat(5000)])(
    "tool, session and call name %#",
    async (name) => {
      const { box, session } = start("dsh", { tools: { [name]: schema } });
      const outside = () => listFiles(box.root).filter((path) => !path.startsWith("home/.tool-repair"));
      const before = outside();
      const ids = { session_id: name, tool_use_id: name };
      expectCorrection(await box.check(session.before(name, FAULTY, ids)));
      expectCorrection(await box.check(session.before(name, FAULTY, ids)));
      expectCorrection(await box.check({ tool_name: name, tool_input: FAULTY }, ["--host", "dsh"]));
      expect(outside()).toEqual(before);
    },
  );

  test("keys like __proto__ are plain data", async () => {
    const { box, session } = start("claude-code", { tools: { [RECORD]: schema } });
    const kept = '"__proto__":{"limit":"x"},"constructor":1,"toString":null';
    const { stdout } = await box.check(session.before(RECORD, JSON.parse(`{${kept},"limit":null}`)), [
      "--mode",
      "rewrite",
    ]);
    expect(stdout).toContain(`"updatedInput":{${kept}}`);
  });
});
