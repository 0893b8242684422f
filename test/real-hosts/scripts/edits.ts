// Edits that miss, on each host: the model reads every file, and then sends the edits.
import { expect, test } from "vitest";
import { read, write } from "../../support/sandbox.ts";
import { call } from "../support/faults.ts";
import { OURS } from "../support/notes.ts";
import { lightServers } from "../support/servers.ts";

const snake = (file_path, old_string, new_string) => ({ file_path, old_string, new_string });
const camel = (filePath, oldString, newString) => ["edit", { filePath, oldString, newString }];
const EDITING = {
  "Claude Code plugin": (...edit) => ["Edit", snake(...edit)],
  "Claude Code hooks": (...edit) => ["Edit", snake(...edit)],
  "Claude Code proxy": (...edit) => ["Edit", snake(...edit)],
  "DSH plugin DeepSeek adapter": (...edit) => ["edit", snake(...edit)],
  "DSH bridge": (...edit) => ["edit", snake(...edit)],
  "DSH Codex bridge pi-ai adapter": (...edit) => ["edit", snake(...edit)],
  "OpenCode plugin chat": camel,
  "Kilo plugin": camel,
  "OpenCode 2 plugin": (path, oldString, newString) => ["edit", { path, oldString, newString }],
  "pi plugin": (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }],
  "Qwen Code proxy": (...edit) => ["edit", snake(...edit)],
  "Hermes plugin": (path, old_string, new_string) => ["patch", { mode: "replace", path, old_string, new_string }],
};

const CART = "def total(cart):\n    if cart:\n        net = sum(cart)\n        return net\n";
const ORDER = "def pay(u):\n    log(u)\n    check_fraud(u)\n    charge(u)\n";
const SERVICES = "services:\n  db:\n    replicas: 1\nweb:\n  replicas: 1\n";
const LOCKS =
  "def a():\n    if x:\n        go()\n        flush()\n        lock.release()\n\ndef b():\n    flush()\n    lock.release()\n";
const KEY = "sk-abcdefghijklmnopqrstuvwxyz123456";

// Each is a file's text, an old and a new text, and the file that must result.
// biome-ignore format: a table
const REPAIRED = {
  dedented: [CART, "net = sum(cart)\nreturn net", "net = sum(cart)\nreturn max(net, 0)", CART.replace("return net", "return max(net, 0)")],
  tabs: ["f {\n\tif a {\n\t\tgo(1)\n\t}\n}\n", "    if a {\n        go(1)", "    if a {\n        go(2)\n        end()", "f {\n\tif a {\n\t\tgo(2)\n\t\tend()\n\t}\n}\n"],
  escapes: ["import os\nimport sys\n", "import os\\nimport sys", "import re\\nimport sys", "import re\nimport sys\n"],
  dedentedCrlf: ["if a:\r\n    b\r\n    c\r\n", "b\nc", "b\nd", "if a:\r\n    b\r\n    d\r\n"],
};
const OTHERS = {
  exact: [CART, "sum(cart)", "max(cart)"],
  crlf: ["a = 1\r\nb = 2\r\nc = 3\r\n", "a = 1\nb = 2", "a = 1\nb = 4"],
  misquoted: [ORDER, "    log(u)\n    check_stock(u)\n    charge(u)", "    log(u)\n    check_stock(u)\n    bill(u)"],
  ambiguous: ["if a:\n    go(1)\n    end()\nif b:\n  go(1)\n  end()\n", "go(1)\nend()", "go(2)\nend()"],
  twice: ["  go()\nx = go()\n", "go()", "stop()"],
  partlyRead: [ORDER, "    log(u)\n    check_stock(u)\n    charge(u)", "    log(u)"],
  masked: [`HOST=example\nOPENAI_API_KEY=${KEY}\nPORT=80\n`, "HOST=example\nOPENAI_API_KEY=none\nPORT=80", "PORT=1"],
  stale: [SERVICES, "    replicas: 1", "    replicas: 0"],
  deletedTwice: [LOCKS, "        flush()\n        lock.release()\n", ""],
  empty: [ORDER, "", "def refund(u):\n"],
  inOrder: ["if a:\n    one()\n    two()\n", "one()", "first()"],
};
const CASES = { ...REPAIRED, ...OTHERS };

edits.appliesTo = ({ title }) => title in EDITING;

export function edits(route, scene) {
  const { dialect, seesReplies } = route;
  const hasServer = route.host === "pi" || route.host === "hermes";
  const pathOf = (name) => scene.inWorkspace(`${name}.txt`);
  const resultOf = (id) => scene.run.history.find((entry) => entry.kind === "result" && entry.id === id)?.text;
  /** Every text that the model was sent in answer to the reply with this call, also by the proxy. */
  const answers = {};

  function* turns() {
    const reading = (id, path, more) => call(id, dialect.read, { [dialect.path]: path, ...more });
    const editing = (id, name, texts = CASES[name].slice(1, 3)) =>
      call(id, ...EDITING[route.title](pathOf(name), ...texts));
    const send = function* (...calls) {
      const { history } = yield calls;
      const start = history.findLastIndex(({ kind }) => kind === "call");
      answers[calls[0].id] = history
        .slice(start + 1)
        .map(({ text }) => text)
        .join("\n");
    };
    yield Object.keys(CASES).map((name) =>
      reading(`read_${name}`, pathOf(name), name === "partlyRead" && { limit: 2 }),
    );
    yield* send(reading("spelling", pathOf("测试 1 文件")));
    yield* send(...["exact", "crlf"].map((name) => editing(name, name)));
    if (seesReplies) yield* send(...Object.keys(REPAIRED).map((name) => editing(name, name)));
    else {
      yield* send(editing("dedented", "dedented"));
      const corrected = /Corrected call: (.*)/.exec(answers.dedented)?.[1] ?? "{}";
      yield [call("corrected", editing("", "dedented").name, corrected)];
    }
    for (const name of ["misquoted", "ambiguous", "twice", "partlyRead", "masked"]) yield* send(editing(name, name));
    yield* send(editing("inOrder", "inOrder"), editing("second", "inOrder", ["    first()\n    two()", "    both()"]));
    const shell = (id, command) => call(id, dialect.bash, dialect.shell(command));
    // Not every host may run a command unasked.
    if (route.host !== "claude-code") write(pathOf("stale"), SERVICES.replace("1", "3"));
    else yield [shell("scale", `sed -i 's/    replicas: 1/    replicas: 3/' ${pathOf("stale")}`)];
    yield* send(editing("stale", "stale"));
    for (const id of ["deleted", "deletedTwice"]) yield* send(editing(id, "deletedTwice"));
    yield* send(editing("empty", "empty"));
    if (route.host === "claude-code") {
      // The edit is exact for sub/moved.txt, and would be repaired for the moved.txt of the start folder.
      yield [reading("read_outer", pathOf("moved"))];
      yield [shell("cd", "cd sub")];
      yield [reading("read_inner", "moved.txt")];
      yield* send(call("moved", ...EDITING[route.title]("moved.txt", "a = 1\nb = 2", "a = 1\nb = 3")));
    }
    if (!hasServer) return;
    const [path, [, oldText, newText]] = [pathOf("served"), REPAIRED.dedented];
    yield [call("served_read", dialect.mcpTool("fs", "read_text_file"), { path })];
    yield [call("served", dialect.mcpTool("fs", "edit_file"), { path, edits: [{ oldText, newText }] })];
  }

  function prepare() {
    for (const [name, [text]] of Object.entries(CASES)) write(pathOf(name), text);
    write(pathOf("moved"), "if x:\n    a = 1\n    b = 2\n");
    write(pathOf("sub/moved"), "a = 1\nb = 2\n");
    write(pathOf("served"), CART);
    write(pathOf("测试1文件"), "the right file\n");
    return { servers: hasServer ? { fs: lightServers(scene.sandbox).fs } : {} };
  }

  test.for(seesReplies ? Object.keys(REPAIRED) : ["dedented"])("%s: the file is right", (name) => {
    expect(read(pathOf(name))).toBe(REPAIRED[name][3]);
  });

  test("an exact edit is untouched, and one of a CRLF file still works", () => {
    expect(read(pathOf("exact"))).toBe(CART.replace("sum", "max"));
    expect(resultOf("exact")).not.toContain(OURS);
    expect(read(pathOf("crlf"))).toBe("a = 1\r\nb = 4\r\nc = 3\r\n");
  });

  test("a misquoted edit leaves the file alone, and shows the real lines", () => {
    expect(read(pathOf("misquoted"))).toBe(ORDER);
    expect(answers.misquoted).toContain("2|    log(u)\n3|    check_fraud(u)\n4|    charge(u)");
  });

  test.for([
    ["ambiguous", "lines 2, 5"],
    ["twice", "lines 1, 2"],
  ])("%s: nothing changes", ([name, lines]) => {
    expect(read(pathOf(name))).toBe(CASES[name][0]);
    expect(answers[name]).toContain(lines);
  });

  test("no line is shown that the model has not seen", () => {
    expect(answers.partlyRead).toContain("2|    log(u)\n(lines 3-4 not shown)");
    expect(answers.partlyRead).not.toContain("check_fraud");
    expect(answers.masked).toContain("1|HOST=example");
    expect(answers.masked.includes(KEY)).toBe(resultOf("read_masked").includes(KEY));
  });

  test("an edit that builds on an earlier one of its reply runs", () => {
    expect(answers.inOrder).not.toContain(OURS);
    expect(read(pathOf("inOrder"))).toBe("if a:\n    both()\n");
  });

  test("an edit of lines that are gone does not go to their twin", () => {
    expect(read(pathOf("stale"))).toBe(SERVICES.replace("1", "3"));
    expect(read(pathOf("deletedTwice"))).toBe(LOCKS.replace(CASES.deletedTwice[1], ""));
    for (const name of ["stale", "deletedTwice"]) expect(answers[name]).toContain("the file has changed");
  });

  test("an empty old text does not replace the file", () => {
    expect(read(pathOf("empty"))).toBe(ORDER);
  });

  if (route.host === "claude-code")
    test("after cd, an exact edit by a relative path is untouched", () => {
      expect(answers.moved).not.toContain(OURS);
      expect(read(pathOf("sub/moved"))).toBe("a = 1\nb = 3\n");
    });

  if (hasServer)
    test("the filesystem server's edit is repaired too", () => {
      expect(read(pathOf("served"))).toBe(REPAIRED.dedented[3]);
    });

  test("a path with spaces put in leads to the file", () => {
    expect(answers.spelling).toContain(seesReplies ? "the right file" : "测试1文件.txt");
  });

  return { prepare, turns };
}
