import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createSession, RECORD, RECORD_SCHEMA } from "../support/logs.ts";
import { BINARY, createSandbox, listFiles, ROOT, read, run, write } from "../support/sandbox.ts";

const FAULTY_READ = { tool_name: "Read", tool_input: { path: "/a.ts", limit: null } };
const CORRECTED = 'Corrected call: {"file_path":"/a.ts"}';

describe("by hand", () => {
  test("a name and an input are enough, and no session state or telemetry is kept", async () => {
    const box = createSandbox();
    for (let attempt = 0; attempt < 4; attempt++) {
      const { status, answer, stderr } = await box.check(FAULTY_READ);
      expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
      expect(answer.permissionDecisionReason).toContain(CORRECTED);
    }
    expect(listFiles(box.state).filter((name) => !name.startsWith("validators"))).toEqual([]);
  });

  test("--explain tells the verdict, the schema's origin and the before and after", async () => {
    const { stdout, stderr } = await createSandbox().cli(["check", "--explain", join(ROOT, "examples/payload.json")]);
    expect(JSON.parse(stdout).hookSpecificOutput.permissionDecision).toBe("deny");
    expect(stderr).toMatch(/^verdict +repaired$/m);
    expect(stderr).toMatch(/^schema +bundled table$/m);
    expect(stderr).toMatch(/^before .*"offset":"40"/m);
    expect(stderr).toMatch(/^after +\{"file_path":"\/project\/README.md","offset":40\}$/m);
  });

  test("--explain spells out characters that would steer a terminal", async () => {
    const { stderr } = await createSandbox().check({ tool_name: "x\u001b[2J", tool_input: { a: "\u009b" } }, [
      "--explain",
    ]);
    expect(stderr).toContain("x\\u001b[2J");
    expect(stderr).toContain("\\u009b");
  });

  test.skipIf(process.platform !== "linux" || !Bun.which("script"))(
    "a terminal gets the explanation unasked",
    async () => {
      const box = createSandbox();
      const live = createSession(box.root, "claude-code").before(RECORD, { label: "a" });
      for (const [payload, verdict] of [
        [FAULTY_READ, "repaired"],
        [live, "valid"],
        [live, "valid"],
      ]) {
        const command = `${BINARY} check < ${write(join(box.root, "payload.json"), payload)}`;
        const { stdout } = await run("script", ["-qec", command, "/dev/null"], { env: box.env, keepStdinOpen: true });
        expect(stdout).toMatch(new RegExp(`verdict +${verdict}`));
      }
    },
  );

  test("output that is appended to a file leaves the file's start alone", async () => {
    const box = createSandbox();
    const log = write(join(box.root, "out.txt"), "first\n");
    await run("sh", ["-c", `${BINARY} check --explain >> ${log} 2>&1`], {
      env: box.env,
      input: JSON.stringify(FAULTY_READ),
    });
    expect(read(log)).toMatch(/^first\n\{"hookSpecificOutput".*\}\ncall +Read/);
  });

  test.each([
    [["--mode", "allow"], /--mode.*block, rewrite, observe/],
    [["--host", "emacs"], /--host/],
    [["--mode"], /--mode/],
    [["--nonsense"], /unknown option/],
    [["--schemas", "missing"], /missing is not a folder/],
    [["--config", "missing.json"], /missing.json: no such config file/],
    [["missing.json"], /cannot read the payload in missing.json: .*no such file/],
    [["."], /cannot read the payload in \.: .*folder/],
  ])("wrong usage %j is one line and status 1", async (args, cause) => {
    const { status, stdout, stderr } = await createSandbox().check(FAULTY_READ, args);
    expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
    expect(stderr).toMatch(/^tool-repair: .*\n$/);
    expect(stderr).toMatch(cause);
  });
});

describe("host detection", () => {
  test.each([
    ["claude-code", { prompt_id: "p", tool_name: "read" }, []],
    ["claude-code", { permission_mode: "default", tool_name: "read" }, []],
    ["claude-code", { tool_name: "Read" }, []],
    ["claude-code", { tool_name: "never_heard_of" }, []],
    ["dsh", { tool_name: "read" }, []],
    ["dsh", { tool_name: RECORD, transcript_path: "/none/session.jsonl.zstd" }, []],
    ["dsh", { tool_name: RECORD, transcript_path: "/none/session.jsonl" }, []],
    ["dsh", { tool_name: "Read" }, ["--host", "dsh"]],
    ["dsh-codex", { tool_name: "read", turn_id: "1" }, []],
    ["dsh-codex", { tool_name: "read", turn_id: "1" }, ["--host", "dsh"]],
  ])("%s for %j %j", async (host, keys, args) => {
    const { stderr } = await createSandbox().check({ ...keys, hook_event_name: "PostToolUse", tool_input: {} }, args);
    expect(JSON.parse(stderr).host).toBe(host);
  });

  test("an event that is not about a tool call gets no answer", async () => {
    const result = await createSandbox().check({ hook_event_name: "Stop", session_id: "s" });
    expect(result).toEqual({ status: 0, stdout: "", stderr: "" });
  });
});

describe("surroundings", () => {
  test.each([JSON.stringify(FAULTY_READ), "not JSON"])("TOOL_REPAIR_DISABLE makes it a no-op for %s", async (input) => {
    const box = createSandbox();
    box.configure("{ broken");
    const result = await box.cli(["check"], { input, env: { TOOL_REPAIR_DISABLE: "1" } });
    expect(result).toEqual({ status: 0, stdout: "", stderr: "" });
    expect(listFiles(box.state)).toEqual(["config.json"]);
  });

  test.each([
    ['{\n"mode": block}', /config.json: line 2/],
    ['{"mode": "allow"}', /config.json: .*"mode" must be one of/],
    ['{"moed": "block"}', /config.json: .*unknown key "moed"/],
    ['{"mode": "block",\n"mode": "observe"}', /config.json: line 2.*"mode" appears twice/],
  ])("the config %j is named as the cause, and the call goes on", async (config, cause) => {
    const box = createSandbox();
    const session = createSession(box.root, "claude-code");
    await box.check(session.before(RECORD, { label: "a" }));
    box.configure(config);
    for (const payload of [FAULTY_READ, session.before(RECORD, { label: "a" })]) {
      const { status, stdout, stderr } = await box.check(payload);
      expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
      expect(stderr).toMatch(cause);
    }
  });

  test("--mode beats the config's mode, which beats --default-mode", async () => {
    const box = createSandbox();
    expect((await box.check(FAULTY_READ, ["--default-mode", "rewrite"])).answer.updatedInput).toEqual({
      file_path: "/a.ts",
    });
    box.configure({ mode: "observe" });
    expect((await box.check(FAULTY_READ, ["--default-mode", "rewrite"])).stdout).toBe("");
    expect((await box.check(FAULTY_READ, ["--mode", "block"])).answer.permissionDecision).toBe("deny");
  });

  test("an ignored tool is neither judged nor recorded", async () => {
    const box = createSandbox();
    box.configure({ ignoreTools: ["mcp__demo__*"] });
    const session = createSession(box.root, "claude-code");
    for (const payload of [session.before(RECORD, {}), session.after(RECORD, {})])
      expect(await box.check(payload)).toEqual({ status: 0, stdout: "", stderr: "" });
  });

  test("the folder's bunfig.toml and .env are ignored", async () => {
    const box = createSandbox();
    write(join(box.workspace, "bunfig.toml"), 'preload = ["./preload.js"]\n');
    write(join(box.workspace, "preload.js"), 'require("node:fs").writeFileSync("ran", "");');
    write(join(box.workspace, ".env"), "TOOL_REPAIR_DISABLE=1\n");
    expect((await box.check(FAULTY_READ)).answer.permissionDecisionReason).toContain(CORRECTED);
    expect(existsSync(join(box.workspace, "ran"))).toBe(false);
  });

  test("it needs nothing on the PATH", async () => {
    const { answer } = await createSandbox().check(FAULTY_READ, [], { env: { PATH: "" } });
    expect(answer.permissionDecisionReason).toContain(CORRECTED);
  });
});

describe("files as people save them", () => {
  const crlf = (text) => text.replaceAll("\n", "\r\n");
  const utf16 = (text) => Buffer.from(text, "utf16le");
  const FORMS = {
    "a BOM": (text) => `\ufeff${text}`,
    CRLF: crlf,
    "UTF-16 from PowerShell": (text) => utf16(`\ufeff${crlf(text)}\r\n`),
    "big-endian UTF-16": (text) => utf16(`\ufeff${text}`).swap16(),
  };
  const pretty = (value) => JSON.stringify(value, null, 2);
  const payload = pretty({ tool_name: RECORD, tool_input: { label: "Zoë 🦊", limit: "3" } });

  async function rewritten(savePayload, saveFile) {
    const box = createSandbox();
    box.configure(saveFile(pretty({ mode: "rewrite" })));
    write(join(box.workspace, "schemas", `${RECORD}.json`), saveFile(pretty(RECORD_SCHEMA)));
    return (await box.check(null, ["--schemas", "schemas"], { input: savePayload(payload) })).answer.updatedInput;
  }

  test.each(Object.keys(FORMS))("a payload, config and schema with %s", async (form) => {
    expect(await rewritten(FORMS[form], FORMS[form])).toEqual({ label: "Zoë 🦊", limit: 3 });
  });

  test("a config and schema with comments and trailing commas", async () => {
    const commented = (text) => `// Mine.\n${text.replace(/\n\}$/, ", /* the end */\n}")}`;
    expect(await rewritten(String, commented)).toEqual({ label: "Zoë 🦊", limit: 3 });
  });

  test("a payload in Latin-1 is refused with its line", async () => {
    const { status, stderr } = await createSandbox().cli(["check"], { input: Buffer.from(payload, "latin1") });
    expect(status).toBe(1);
    expect(stderr).toContain("line 4 is not valid UTF-8");
  });
});
