// Usage: bun scripts/check-release.ts [PART OF A FILE'S NAME]
// Runs the binaries in dist/release as a user would: natively, under qemu-user and under Wine.
import assert from "node:assert/strict";
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, extname, join } from "node:path";
import { text } from "node:stream/consumers";
import { MODEL, startScriptedModel } from "../src/install/doctor/sandbox.ts";
import { writeAtomically } from "../src/util/files.ts";
import { VERSION } from "../src/version.ts";
import { ROOT } from "./bundle.ts";
import { EMULATORS, type Machine } from "./release/emulators.ts";

const TIMEOUT_MILLISECONDS = 120_000;
const SCHEMA = { type: "object", properties: { tags: { type: "array", items: { type: "string" } } } };
const [SENT, REPAIRED] = [{ tags: "é" }, { tags: ["é"] }];
const HOOK_PAYLOAD = { session_id: "s", hook_event_name: "PreToolUse", tool_name: "mcp__a__tag", tool_input: SENT };
const CHECK = ["check", "--host", "claude-code", "--mode", "assist"];
const PLUGIN_HOSTS = ["dsh", "opencode", "kilo", "pi", "hermes"];
const SETTINGS = '{\r\n\t"model": "mine"\r\n}\r\n';

interface Release extends Machine {
  binary: string;
}

function start(
  { prefix, binary, env, home }: Release,
  args: string[],
  input = "",
): Bun.Subprocess<Blob, "pipe", "pipe"> {
  const stdio: [Blob, "pipe", "pipe"] = [new Blob([input]), "pipe", "pipe"];
  return Bun.spawn([...prefix, binary, ...args], { cwd: join(home, ".."), env, stdio, timeout: TIMEOUT_MILLISECONDS });
}

/** Runs a command that must succeed, and returns what it prints. */
async function run(release: Release, args: string[], input?: object): Promise<string> {
  const child = start(release, args, input && `${JSON.stringify(input)}\n`);
  const [stdout, stderr, status] = await Promise.all([text(child.stdout), text(child.stderr), child.exited]);
  assert.equal(status, 0, `\`${args.join(" ")}\` exited with ${status}:\n${stderr}${stdout}`);
  return stdout;
}

async function expectHookRepairs(release: Release): Promise<void> {
  assert.deepEqual(JSON.parse(await run(release, CHECK, HOOK_PAYLOAD)).hookSpecificOutput.updatedInput, REPAIRED);
}

const installedCopy = ({ home, binary }: Release): string =>
  join(home, `.tool-repair/bin/tool-repair${extname(binary)}`);
const settingsPath = ({ home }: Release): string => join(home, ".claude/settings.json");

/** These run in order, and each may rely on what the earlier ones stored. */
const STEPS: Record<string, (release: Release) => Promise<"skipped" | undefined>> = {
  async "--version"(release) {
    assert.equal((await run(release, ["--version"])).trim(), VERSION);
  },
  async "schemas add, check"(release) {
    await run(release, ["schemas", "add", "--name", HOOK_PAYLOAD.tool_name, "-"], SCHEMA);
    await expectHookRepairs(release);
    assert.equal(await run(release, CHECK, { ...HOOK_PAYLOAD, tool_input: REPAIRED }), "");
  },
  async repair(release) {
    const answer = JSON.parse(
      await run(release, ["repair"], { tool: "tag", schema: SCHEMA, arguments: "{tags: 'é'}" }),
    );
    assert.deepEqual([answer.status, JSON.parse(answer.arguments)], ["repaired", REPAIRED]);
  },
  async "config set, five at once"(release) {
    const names = ["a", "b", "c", "d", "e"];
    await Promise.all(names.map((name) => run(release, ["config", "set", `toolAliases.${name}`, `${name}2`])));
    const { settings } = JSON.parse(await run(release, ["config", "--json"]));
    assert.deepEqual(Object.keys(settings.toolAliases.value).sort(), names);
  },
  async install(release) {
    writeAtomically(settingsPath(release), SETTINGS);
    for (const form of [["claude-code", "--hooks-only"], PLUGIN_HOSTS]) {
      assert.doesNotMatch(await run(release, ["install", ...form]), /warning/);
      assert.doesNotMatch(await run(release, ["install", ...form]), /wrote|updated|warning/);
    }
    await expectHookRepairs({ ...release, binary: installedCopy(release) });
  },
  async "install over a binary that a host is running"(release) {
    const { prefix, env } = release;
    // Another build, as after an upgrade.
    appendFileSync(installedCopy(release), "\0");
    const engine = Bun.spawn([...prefix, installedCopy(release), "repair"], { env, stdin: "pipe" });
    try {
      engine.stdin.write("{}\n");
      await engine.stdout.getReader().read();
      assert.match(await run(release, ["install", "pi"]), /updated .*bin.tool-repair/);
    } finally {
      await engine.stdin.end();
      await engine.exited;
    }
  },
  async doctor(release) {
    if (!release.startsPrograms) return "skipped";
    // Claude Code's hooks need PowerShell or Git Bash, which Wine lacks.
    const report = await run(release, ["doctor", ...PLUGIN_HOSTS]);
    assert.equal(report.match(/catches a known fault/g)?.length, PLUGIN_HOSTS.length);
  },
  async uninstall(release) {
    await run(release, ["uninstall", "--all"]);
    assert.equal(readFileSync(settingsPath(release), "utf8"), SETTINGS);
    const folders = [".dsh", ".config/opencode", ".pi", ".hermes", "AppData/Local/hermes"];
    assert.deepEqual(
      [dirname(installedCopy(release)), ...folders.map((name) => join(release.home, name))].filter(existsSync),
      [],
    );
  },
  async proxy(release) {
    const model = startScriptedModel(() => ({ tool: "tag", arguments: JSON.stringify(SENT) }));
    const proxy = start(release, ["proxy", "--upstream", `${model.url}/v1`]);
    try {
      const url = /^http\S+/.exec(new TextDecoder().decode((await proxy.stdout.getReader().read()).value))?.[0];
      const tools = [{ type: "function", function: { name: "tag", parameters: SCHEMA } }];
      const body = JSON.stringify({ model: MODEL, stream: true, messages: [{ role: "user", content: "go" }], tools });
      const reply = await (await fetch(`${url}/chat/completions`, { method: "POST", body })).text();
      assert.ok(reply.includes(JSON.stringify(JSON.stringify(REPAIRED))), reply);
    } finally {
      proxy.kill();
      await Promise.all([proxy.exited, model.stop()]);
    }
  },
  async "stats, log"(release) {
    assert.match(await run(release, ["log"]), /mcp__a__tag/);
    assert.match(await run(release, ["stats", "--by", "rule"]), /wrap-item/);
  },
};

function report(status: string, what: string): void {
  console.log(`${status.padEnd(7)} ${what}`);
  if (status === "FAIL") process.exitCode = 1;
}

for (const { file, needs, start: startMachine } of EMULATORS.filter(({ file }) =>
  file.includes(process.argv[2] ?? ""),
)) {
  const binary = join(ROOT, "dist/release", file);
  if (!existsSync(binary)) report("FAIL", `${file} is missing: run \`npm run release\``);
  else if (needs && !Bun.which(needs[0])) report("FAIL", `${file} needs ${needs[1]}`);
  else {
    const folder = mkdtempSync(join(tmpdir(), "tool-repair-release-"));
    const machine = startMachine(folder);
    for (const [name, step] of Object.entries(STEPS))
      await step({ ...machine, binary }).then(
        (skipped) => report(skipped ?? "ok", `${file}: ${name}`),
        (error: Error) => report("FAIL", `${file}: ${name}: ${error.message}`),
      );
    machine.stop?.();
    rmSync(folder, { recursive: true, force: true });
  }
}
