// Sequences of calls and results through one session, on real files.
import { execFileSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compileSchema } from "../../src/engine/schema/compile.ts";
import { BUILT_INS as claudeCode } from "../../src/hosts/claude-code/host.ts";
import { BUILT_INS as dsh } from "../../src/hosts/dsh/tools.ts";
import { BUILT_INS as hermes } from "../../src/hosts/hermes/host.ts";
import { BUILT_INS as pi } from "../../src/hosts/pi/host.ts";
import { BUILT_INS as qwen } from "../../src/hosts/qwen/host.ts";
import { Session } from "../../src/session/session.ts";
import { FULL_DELIVERY, newTurn } from "../../src/session/turn.ts";
import { mergeSettings } from "../../src/state/config/settings.ts";
import { filesUnder, LOCAL_FILES } from "../../src/state/files.ts";
import { MemoryStore } from "../../src/state/store.ts";
import { createSandbox, listFiles, read, write } from "../support/sandbox.ts";

const TEXT = "def pay(u):\n    log(u)\n    check_fraud(u)\n    charge(u)\n";
const DEDENTED = ["log(u)\ncheck_fraud(u)", "log(u)\ncheck(u)"];
const MISQUOTED = ["    log(u)\n    check_stock(u)\n    charge(u)", "    log(u)"];
const numbered = (text) => text.replace(/^/gm, (_, at) => `${text.slice(0, at).split("\n").length}: `);

function start({ builtIns = dsh, text = TEXT, config, filesOf = () => LOCAL_FILES } = {}) {
  const sandbox = createSandbox();
  const path = write(join(sandbox.workspace, "a.py"), text);
  const ports = { host: { name: "host", builtIns }, validatorsFor: compileSchema, store: new MemoryStore() };
  const session = new Session({ ...ports, files: filesOf(sandbox) });
  const settings = mergeSettings({ mode: "assist" }, config);
  let replies = 0;
  const send = (tool, input, { agent, replyId = `${++replies}`, requestId, schema = {}, ...turn } = {}) =>
    session.beforeCall(
      { tool, arguments: JSON.stringify(input) },
      newTurn({
        settings,
        cwd: sandbox.workspace,
        ids: { agent, reply: replyId, request: requestId },
        tools: { schema },
        ...turn,
      }),
    );
  const run = async (tool, input, result, { failed = false, ...turn } = {}) =>
    session.afterCall(await send(tool, input, turn), { text: result, failed });
  return {
    ...sandbox,
    path,
    session,
    send,
    run,
    read: (turn, file_path = path) => run("read", { file_path }, numbered(TEXT), turn),
    edit: ([old_string, new_string], turn, file_path = path) =>
      send("edit", { file_path, old_string, new_string }, turn),
  };
}

async function afterRead(options) {
  const scene = start(options);
  await scene.read();
  return scene;
}

describe("a file is opened", () => {
  test("after a read, under any spelling of its path", async () => {
    const { read, edit } = start();
    expect((await edit(DEDENTED)).action).toBe("passed");
    await read({}, "./a.py");
    expect(JSON.parse((await edit(DEDENTED)).arguments).new_string).toBe("    log(u)\n    check(u)");
  });

  test("after a write, whose lines count as seen", async () => {
    const { run, edit, path } = start();
    await run("write", { file_path: path, content: TEXT }, "ok");
    expect((await edit(MISQUOTED)).note).toContain("3|    check_fraud(u)");
  });

  test.for([
    ["that failed", { failed: true }],
    ["by another agent", { agent: "other" }],
    ["with no working folder", { cwd: undefined }],
  ])("not after a read %s", async ([, turn]) => {
    const { read, edit } = start();
    await read(turn);
    expect((await edit(MISQUOTED)).action).toBe("passed");
  });

  test("not after a refusal that was not marked as a failure", async () => {
    const { run, edit, path } = start({ builtIns: qwen });
    await run("read_file", { file_path: path }, "Permission was declined.");
    await run("write_file", { file_path: path, content: TEXT }, "Permission was declined.");
    expect((await edit(MISQUOTED)).action).toBe("passed");
  });

  test.for([
    ["is binary", (path) => write(path, `${TEXT}\0`)],
    ["is not UTF-8", (path) => write(path, Buffer.from(`${TEXT}é`, "latin1"))],
    ["is too large", (path) => write(path, TEXT.padEnd(4 * 2 ** 20 + 1))],
    ["is gone", (path) => rmSync(path)],
    ["is a pipe", (path) => rmSync(path) ?? execFileSync("mkfifo", [path])],
  ])("not if it %s", async ([, change]) => {
    const { edit, path } = await afterRead();
    change(path);
    expect((await edit(MISQUOTED)).action).toBe("passed");
  });

  test("not outside a workspace that bounds the session", async () => {
    const { read, edit, root, workspace } = await afterRead({ filesOf: (sandbox) => filesUnder(sandbox.workspace) });
    symlinkSync(write(join(root, "outside.py"), TEXT), join(workspace, "link.py"));
    await read({}, "link.py");
    expect((await edit(MISQUOTED, {}, "link.py")).action).toBe("passed");
    expect((await edit(MISQUOTED)).action).toBe("blocked");
  });
});

describe("an edit that misses", () => {
  test("is blocked once", async () => {
    const { edit } = await afterRead();
    expect([(await edit(MISQUOTED)).action, (await edit(MISQUOTED)).action]).toEqual(["blocked", "passed"]);
  });

  test.for([
    { mode: "block" },
    { mode: "rewrite" },
    { mode: "observe" },
    { disabledRules: ["edit"] },
    { ignoreTools: ["edit"] },
  ])("goes on as sent with %j", async (config) => {
    const { edit } = await afterRead({ config });
    for (const texts of [DEDENTED, MISQUOTED]) expect((await edit(texts)).action).toBe("passed");
  });

  test("goes to the host on the proxy's last try, and gets the real lines with its error", async () => {
    const { session, edit } = await afterRead();
    const decision = await edit(MISQUOTED, { requestId: "r", delivery: { ...FULL_DELIVERY, canAsk: () => false } });
    expect(decision.action).toBe("passed");
    expect((await session.afterCall(decision, { text: "not found", failed: true })).note).toContain(
      "3|    check_fraud",
    );
  });

  test("keeps the repairs of its fields", async () => {
    const { send, path } = await afterRead();
    const schema = { properties: { file_path: {}, old_string: {}, new_string: {} }, required: ["file_path"] };
    const decision = await send("edit", { path, old_string: DEDENTED[0], new_string: DEDENTED[1] }, { schema });
    expect(JSON.parse(decision.arguments)).toMatchObject({ file_path: path, new_string: "    log(u)\n    check(u)" });
  });

  test("is left to a host that straightens quotes itself", async () => {
    const text = "say(“a”)\n";
    for (const [builtIns, tool, action] of [
      [claudeCode, "Edit", "passed"],
      [dsh, "edit", "blocked"],
    ]) {
      const { run, send, path } = start({ builtIns, text });
      await run(tool === "Edit" ? "Read" : "read", { file_path: path }, `1\t${text}`);
      expect((await send(tool, { file_path: path, old_string: 'say("a")', new_string: 'say("b")' })).action).toBe(
        action,
      );
    }
  });

  test("is made exact for a tool that does not even out line ends", async () => {
    const { run, send, path } = start({ text: "a\r\nb\r\n" });
    await run("str_replace_editor", { command: "view", path }, "     1  a\r\n     2  b");
    const input = { command: "str_replace", path, old_str: "a\nb", new_str: "a\nc" };
    expect(JSON.parse((await send("str_replace_editor", input)).arguments).new_str).toBe("a\r\nc");
  });
});

describe("an old text that was shown, and is gone", () => {
  const TWINS = "a:\n  b:\n    size: 1\n    port: 80 # http\nc:\n  size: 1\n  port: 80 # http\n";
  const CHANGED = TWINS.replace("size: 1", "size: 3");

  async function afterChange(show) {
    const scene = start({ text: TWINS });
    await show(scene);
    write(scene.path, CHANGED);
    return scene;
  }
  const byRead = (result) => (scene) => scene.run("read", { file_path: scene.path }, result);

  test.for([
    ["a numbered read", byRead(numbered(TWINS))],
    ["a plain read", byRead(TWINS)],
    ["a read with CRLF", byRead(numbered(TWINS).replaceAll("\n", "\r\n"))],
    ["a read in JSON", byRead(JSON.stringify({ content: numbered(TWINS).replace(/^(\d+): /gm, "$1|") }))],
    ["a write", ({ run, path }) => run("write", { file_path: path, content: TWINS }, "ok")],
  ])("is not repaired onto its twin after %s", async ([, show]) => {
    const { edit } = await afterChange(show);
    for (const old of [
      "    size: 1",
      "    size: 1\n    port: 80 # http",
      "size: 1\n    port: 80",
      "size: 1\nport: 80",
    ]) {
      const { action, note } = await edit([old, old.replace("1", "0")]);
      expect(action).toBe("blocked");
      expect(note).toContain("the file has changed");
      expect(note).not.toMatch(/size: 1|again unchanged/);
    }
  });

  test("counts the lines that an edit wrote, with their neighbours", async () => {
    const { session, edit, run, path } = start({ text: TWINS });
    await run("read", { file_path: path }, numbered(CHANGED));
    write(path, CHANGED);
    const decision = await edit(["3", "1"]);
    write(path, TWINS);
    await session.afterCall(decision, { text: "ok", failed: false });
    write(path, CHANGED);
    const { note } = await edit(["    size: 1\n    port: 80 # http", "    size: 0\n    port: 80 # http"]);
    expect(note).toContain("the file has changed");
  });

  test("is told from a text that was never shown so", async () => {
    const { edit } = await afterChange(byRead(numbered(TWINS)));
    expect((await edit(["c:\n\tsize: 1", "c:\n\tsize: 0"])).action).toBe("rewritten");
    expect((await edit(["  b:\n    size: 3 ", "  b:\n    size: 4 "])).action).toBe("rewritten");
  });

  test("is remembered through many partial reads", async () => {
    const { edit } = await afterChange(async (scene) => {
      await byRead(numbered(TWINS))(scene);
      for (let part = 0; part < 100; part++)
        await byRead(Array.from({ length: 100 }, (_, at) => `${at}: line ${part} ${at}`).join("\n"))(scene);
    });
    expect((await edit(["    size: 1", "    size: 0"])).note).toContain("the file has changed");
  });
});

test("an empty old text is blocked once, unless the file is new", async () => {
  const { edit } = await afterRead();
  expect((await edit(["", "x"], {}, "new.py")).action).toBe("passed");
  expect([(await edit(["", "x"])).action, (await edit(["", "x"])).action]).toEqual(["blocked", "passed"]);
});

describe("a relative path", () => {
  const behindProxy = { filesOf: (sandbox) => filesUnder(sandbox.workspace) };

  test("is followed from the start folder only until a command has run", async () => {
    const { read, run, edit } = start(behindProxy);
    const turn = { cwd: undefined };
    await read(turn, "a.py");
    expect((await edit(DEDENTED, turn, "a.py")).action).toBe("rewritten");
    await run("bash", { command: "cd sub; false" }, "", { ...turn, failed: true });
    expect((await edit(DEDENTED, turn, "a.py")).action).toBe("passed");
    expect((await edit(DEDENTED, turn)).action).toBe("rewritten");
  });

  test("is followed after a command where the host gives its folder", async () => {
    const { run, edit } = await afterRead();
    await run("bash", { command: "ls" }, "a.py");
    expect((await edit(DEDENTED, {}, "a.py")).action).toBe("rewritten");
  });

  test.for([
    ["@b.py", "rewritten"],
    ["@a.py", "passed"],
  ])("%s, whose @ only some versions of pi drop, is %s", async ([path, action]) => {
    const { run, send, workspace } = start({ builtIns: pi });
    write(join(workspace, path), TEXT);
    await run("read", { path }, TEXT);
    const [oldText, newText] = DEDENTED;
    expect((await send("edit", { path, edits: [{ oldText, newText }] })).action).toBe(action);
  });
});

describe("a line is shown", () => {
  test("if a result in JSON held it, but not if it was masked there", async () => {
    const { run, send, path } = start({ builtIns: hermes });
    const content = "1|def pay(u):\n2|    log(u)\n3|    check_***(u)\n4|    charge(u)";
    await run("read_file", { path }, `${JSON.stringify({ content })}\n\n[a warning]`);
    const { note } = await send("patch", { path, old_string: MISQUOTED[0], new_string: "" });
    expect(note).toContain("2|    log(u)\n(line 3 not shown)\n4|    charge(u)");
  });

  test("not if something else wrote it after the read", async () => {
    const { edit, path } = await afterRead();
    write(path, TEXT.replace("fraud", "secret"));
    expect((await edit(MISQUOTED)).note).toContain("(line 3 not shown)");
  });

  test("if the model changed a part of it, and had seen the rest", async () => {
    for (const [shown, line] of [
      [TEXT, "3|    check_risk(u)"],
      ["def pay(u):", "differs is 3.\n"],
    ]) {
      const { session, run, edit, path } = start();
      await run("read", { file_path: path }, numbered(shown));
      const decision = await edit(["fraud", "risk"]);
      write(path, TEXT.replace("fraud", "risk"));
      await session.afterCall(decision, { text: "ok", failed: false });
      expect((await edit(MISQUOTED)).note).toContain(line);
    }
  });
});

describe("in one reply", () => {
  const reply = { replyId: "one" };

  test("an edit is judged by the file that the earlier ones leave", async () => {
    const { edit } = await afterRead();
    expect((await edit(["log(u)", "note(u)"], reply)).action).toBe("passed");
    const second = await edit(["note(u)\ncheck_fraud(u)", "both(u)"], reply);
    expect(JSON.parse(second.arguments).old_string).toBe("    note(u)\n    check_fraud(u)");
    expect((await edit(["    both(u)\n    charge(u)", "    pass"], reply)).action).toBe("passed");
  });

  test("a retry of the reply is not taken for an edit made before", async () => {
    const { edit } = await afterRead();
    for (const _attempt of [1, 2])
      expect((await edit(["check_fraud(u)", "check_risk(u)"], reply)).action).toBe("passed");
  });

  test.for([
    ["bash", { command: "sed -i s/fraud/stock/ a.py" }, "passed"],
    ["write", { file_path: "a.py", content: "x" }, "passed"],
    ["mcp__other__format", {}, "passed"],
    ["write", { file_path: "b.py", content: "x" }, "blocked"],
    ["todo_write", {}, "blocked"],
  ])("after %s %j, a miss is %s", async ([tool, input, action]) => {
    const { send, edit } = await afterRead();
    await send(tool, input, reply);
    expect((await edit(MISQUOTED, reply)).action).toBe(action);
  });
});

describe("a list of edits", () => {
  const edits = [
    { oldText: "log(u)", newText: "note(u)" },
    { oldText: "note(u)\ncheck_fraud(u)", newText: "both(u)" },
  ];

  test("is applied in order by the filesystem server, and at once by pi", async () => {
    const { run, send, path } = start({ builtIns: pi });
    await run("mcp__fs__read_text_file", { path }, TEXT);
    expect(JSON.parse((await send("mcp__fs__edit_file", { path, edits })).arguments).edits[1].newText).toBe(
      "    both(u)",
    );
    expect((await send("edit", { path: "a.py", edits })).note).toContain("edits[1].oldText is not in the file");
  });

  test("is left alone where the server's file is not this machine's", async () => {
    const { run, send, path } = start();
    await run("remote_read_file", { path }, "something else\n");
    expect((await send("remote_edit_file", { path, edits })).action).toBe("passed");
  });
});

test("config declares further tools", async () => {
  const fileTools = {
    show: { action: "read", path: "file" },
    swap: { action: "edit", path: "file", oldText: "from", newText: "to" },
  };
  const { run, send, path } = start({ config: { fileTools } });
  await run("show", { file: path }, TEXT);
  const decision = await send("swap", { file: path, from: DEDENTED[0], to: DEDENTED[1] });
  expect(JSON.parse(decision.arguments).to).toBe("    log(u)\n    check(u)");
});

describe("a path", () => {
  test.for([
    ["测试 1 文件.txt", ["测试1文件.txt"], "测试1文件.txt"],
    ["项目 A/报告 v2.md", ["项目A/报告v2.md"], "项目A/报告v2.md"],
    ["it's 1.02 PM.png", ["it’s 1.02\u202fPM.png"], "it’s 1.02\u202fPM.png"],
    ["测试 1.txt", ["测试 1.txt", "测试1.txt"], "测试 1.txt"],
    ["测试 1 文件", ["测试1文件", "测试 1文件"], "测试 1 文件"],
    ["my file.txt", ["myfile.txt"], "my file.txt"],
    ["测试 文件", ["测试文件"], "测试 文件"],
  ])("%s among %j is read as %s", async ([sent, names, wanted]) => {
    const { send, workspace } = start();
    for (const name of names) write(join(workspace, name), TEXT);
    expect(JSON.parse((await send("read", { file_path: sent })).arguments).file_path).toBe(wanted);
  });

  test("is repaired for an edit only after a read, and never for a call that creates", async () => {
    const { send, edit, read, workspace } = start();
    write(join(workspace, "测试1.py"), TEXT);
    expect((await edit(DEDENTED, {}, "测试 1.py")).action).toBe("passed");
    await read({}, "测试 1.py");
    const input = JSON.parse((await edit(DEDENTED, {}, "测试 1.py")).arguments);
    expect(input).toMatchObject({ file_path: "测试1.py", old_string: "    log(u)\n    check_fraud(u)" });
    expect((await edit(["", "x"], {}, "测试 1.py")).action).toBe("passed");
    const reply = { replyId: "one" };
    expect((await send("write", { file_path: "测试 1.py", content: "x" }, reply)).action).toBe("passed");
    expect((await send("read", { file_path: "测试 1.py" }, reply)).action).toBe("passed");
  });
});

test.for([
  ["shows the corrected call", TEXT, 'Corrected call: {"file_path"'],
  ["names the lines that the model has not read", "def pay(u):\n    log(u)", "2|    log(u)\n(line 3 not shown)"],
])("a command hook %s, and stores no text", async ([, shown, wanted]) => {
  const { check, workspace, state } = createSandbox();
  const file_path = write(join(workspace, "a.py"), TEXT);
  const common = { session_id: "s", cwd: workspace, permission_mode: "default" };
  const flags = ["--host", "claude-code", "--mode", "assist"];
  const reading = {
    tool_name: "Read",
    tool_input: { file_path },
    tool_use_id: "1",
    tool_response: numbered(shown).replaceAll(": ", "\t"),
  };
  await check({ ...common, hook_event_name: "PostToolBatch", tool_calls: [reading] }, flags);
  const tool_input = { file_path, old_string: DEDENTED[0], new_string: DEDENTED[1] };
  const { answer } = await check({ ...common, hook_event_name: "PreToolUse", tool_name: "Edit", tool_input }, flags);
  expect(answer).toMatchObject({
    permissionDecision: "deny",
    permissionDecisionReason: expect.stringContaining(wanted),
  });
  const stored = listFiles(state).filter((name) => /^(?:sessions\/.*|telemetry)\//.test(name));
  expect(stored.length).toBeGreaterThan(2);
  for (const name of stored) expect(read(join(state, name))).not.toMatch(/log\(u\)|a\.py/);
});
