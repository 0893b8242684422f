// `doctor --live` on every pinned host, with the user's own files and keys left out of it.
import { appendFileSync, readdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { listFiles, read, write } from "../support/sandbox.ts";
import { HERMES } from "./support/hosts/hermes.ts";
import { addCodexShim, createHostSandbox, HOST_MODULES } from "./support/hosts.ts";

const KILO = join(HOST_MODULES, "@kilocode/cli-linux-x64/bin");

async function installed(...forms) {
  // Kilo brings bubblewrap onto the PATH, with which DSH hides /tmp from hooks.
  const sandbox = createHostSandbox({ under: "/var/tmp", homeName: "it's home" });
  sandbox.env.PATH += `:${dirname(HERMES)}:${KILO}`;
  sandbox.env.TMPDIR = createHostSandbox().workspace;
  if (forms.flat().includes("codex")) addCodexShim(sandbox);
  for (const form of forms) expect(await sandbox.cli(["install", ...form])).toMatchObject({ status: 0 });
  return sandbox;
}

function processesIn(folder) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && read(`/proc/${pid}/environ`).includes(`HOME=${folder}`);
    } catch {
      return false;
    }
  });
}

async function doctor(sandbox, ...args) {
  const stamps = () => listFiles(sandbox.home).map((name) => [name, statSync(join(sandbox.home, name)).mtimeMs]);
  const before = stamps();
  const { status, stdout } = await sandbox.cli(["doctor", "--json", ...args], { timeout: 280_000 });
  expect(stamps()).toEqual(before);
  expect(listFiles(sandbox.env.TMPDIR)).toEqual([]);
  await expect.poll(() => processesIn(sandbox.env.TMPDIR), { timeout: 10_000 }).toEqual([]);
  const { checks } = JSON.parse(stdout);
  const said = (wanted) =>
    checks.filter(({ name }) => name === wanted).map(({ status, detail }) => `${status} ${detail}`);
  return { status, said };
}

test.each([[["claude", "dsh", "pi", "hermes"]], [["opencode", "kilo"]]])(
  "a fault is repaired on %j, each in a tested version",
  async (hosts) => {
    const { status, said } = await doctor(await installed(hosts), "--live");
    expect(said("live").toSorted()).toEqual(
      hosts.toSorted().map((host) => expect.stringMatching(`^ok ${host} \\d.* which repaired a faulty call`)),
    );
    expect(said("version")).toEqual(hosts.map(() => expect.stringMatching(/^ok /)));
    expect(status).toBe(0);
  },
);

test("hooks, a bridge and a project's plugin are played in the form that they have", async () => {
  const sandbox = await installed(
    ["claude", "--hooks-only"],
    ["dsh", "--bridge", "codex"],
    ["pi", "--scope", "project", "--mode", "observe"],
  );
  expect((await doctor(sandbox, "--live")).said("live")).toEqual([
    expect.stringMatching(/^ok claude .*settings\.json, which told the model/),
    expect.stringMatching(/^ok dsh .*hooks\.json, which told the model/),
    expect.stringMatching(/^ok pi .*workspace.\.pi.*, which recorded/),
  ]);
});

test("a plugin that a host skips, or that stops it from starting, fails", async () => {
  const sandbox = await installed(["claude", "pi"]);
  write(join(sandbox.home, ".claude/skills/tool-repair/.claude-plugin/plugin.json"), "{");
  appendFileSync(join(sandbox.home, ".pi/agent/extensions/tool-repair.js"), "throw new Error('broken');");
  const { status, said } = await doctor(sandbox, "--live");
  expect([status, said("live")]).toEqual([
    1,
    [expect.stringMatching(/^fail claude .* does not load/), expect.stringMatching(/^fail pi .* works bare.*broken/)],
  ]);
});

test("OpenCode 2 loads the same plugin", async () => {
  const sandbox = await installed(["opencode"]);
  sandbox.env.PATH = `${join(HOST_MODULES, "@opencode/cli-linux-x64/bin")}:${sandbox.env.PATH}`;
  const current = await doctor(sandbox, "--live");
  expect([current.status, current.said("live")]).toEqual([0, [expect.stringMatching(/^ok opencode 2\..* repaired/)]]);
});

test("with nothing wired, Codex and Qwen Code are played through the proxy", async () => {
  const { status, said } = await doctor(await installed(), "--live", "codex", "qwen");
  const repaired = (host) => expect.stringMatching(`^ok ${host} \\d.* the proxy, which repaired`);
  expect([status, said("live")]).toEqual([0, [repaired("codex"), repaired("qwen")]]);
});
