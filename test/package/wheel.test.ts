// The wheel, tried as a new user would: in an empty home, with no Node and no index.
import { mkdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { platformNamed } from "../../scripts/release/platforms.ts";
import { checkWheelSize, platformTag } from "../../scripts/release/wheel.ts";
import { VERSION } from "../../src/version.ts";
import { createSandbox, ROOT, read, run, write } from "../support/sandbox.ts";
import { RELEASE, releaseFile } from "./release.ts";

/** scripts/python-env.ts installs the pinned uv and mypy there. */
const TOOLS = join(ROOT, ".venv/bin");
const PYTHON = realpathSync(join(TOOLS, "python"));
const WHEEL = releaseFile(/\.whl$/);
const FROM_RELEASE = ["--no-index", "--find-links", RELEASE];
const [, EXAMPLE] = /```python\n(.*?)```/s.exec(read(join(ROOT, "scripts/release/wheel-readme.md")));
const EXAMPLE_OUTPUT = "{'path': 'a.py', 'limit': 20}\n";

/** The only program on this user's PATH is a `tool-repair` that fails, so the module must prefer the wheel's own. */
function newUser() {
  const { root, home, workspace } = createSandbox();
  const decoys = join(root, "decoys");
  mkdirSync(decoys);
  symlinkSync("/bin/false", join(decoys, "tool-repair"));
  const attempt = (command, args, env) =>
    run(command, args, { cwd: workspace, env: { HOME: home, PATH: decoys, ...env } });
  async function succeed(...command) {
    const { status, stdout, stderr } = await attempt(...command);
    expect(status, stdout + stderr).toBe(0);
    return stdout;
  }
  const pipInstall = (python, ...flags) =>
    succeed(join(TOOLS, "python"), [
      "-m",
      "pip",
      "--python",
      python,
      "install",
      ...FROM_RELEASE,
      ...flags,
      "tool-repair",
    ]);
  return { workspace, attempt, succeed, pipInstall };
}

describe("with pip, in a venv that is not activated", () => {
  let user, python;

  beforeAll(async () => {
    user = newUser();
    python = join(user.workspace, "venv/bin/python");
    await user.succeed(PYTHON, ["-m", "venv", "--without-pip", "venv"]);
    await user.pipInstall(python);
  });

  test("the example on PyPI's page repairs its call, and Python has nothing to warn of", async () => {
    const done = await user.attempt(python, ["-W", "error", "-c", EXAMPLE]);
    expect(done).toEqual({ status: 0, stdout: EXAMPLE_OUTPUT, stderr: "" });
  });

  test("the command is the binary", async () => {
    expect(await user.succeed(join(user.workspace, "venv/bin/tool-repair"), ["--version"])).toBe(`${VERSION}\n`);
  });

  test("TOOL_REPAIR_BIN goes before the wheel's own binary", async () => {
    const { stderr } = await user.attempt(python, ["-c", EXAMPLE], { TOOL_REPAIR_BIN: "/missing" });
    expect(stderr).toMatch(/could not be started.*\/missing/);
  });

  test("mypy --strict accepts a user's program, and finds its one mistake", async () => {
    const program = `${EXAMPLE}
from tool_repair import repair_reply
tools = [{"name": "read_file", "schema": schema}]
reply = repair_reply(None, tools, model="glm-5", timeout=None)
names: list[str] = [] if reply.get("confirm") else [call["tool"] for call in reply["calls"]]
rules: list[str] = [result.tool, *(repair["rule"] for repair in result.outcome["repairs"])]
mistake: int = reply["content"]
`;
    write(join(user.workspace, "agent.py"), program);
    const { stdout } = await user.attempt(join(TOOLS, "mypy"), ["--strict", "--python-executable", python, "agent.py"]);
    expect(stdout.match(/.*error:.*/g)).toEqual([expect.stringMatching(/expression has type "str".* "int"/)]);
  });
});

test("the module finds its binary after pip install --user", async () => {
  const user = newUser();
  // Debian's Python takes no package without this flag, even into a throwaway home.
  await user.pipInstall(PYTHON, "--user", "--break-system-packages");
  expect(await user.succeed(PYTHON, ["-c", EXAMPLE])).toBe(EXAMPLE_OUTPUT);
});

test("the module finds its binary after pip install --target", async () => {
  const user = newUser();
  await user.pipInstall(PYTHON, "--target", "vendor");
  expect(await user.succeed(PYTHON, ["-c", EXAMPLE], { PYTHONPATH: "vendor" })).toBe(EXAMPLE_OUTPUT);
});

test("one uvx command puts the proxy before an agent, which gets a repaired call", async () => {
  const call = { id: "1", type: "function", function: { name: "tag", arguments: "{'tags': 'a'}" } };
  const choice = { index: 0, message: { role: "assistant", tool_calls: [call] }, finish_reason: "tool_calls" };
  const model = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json({ choices: [choice] }) });
  onTestFinished(() => model.stop(true));
  const agent = `
import json, os, urllib.request
schema = {"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}}
tools = [{"type": "function", "function": {"name": "tag", "parameters": schema}}]
body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "go"}], "tools": tools})
url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
reply = json.load(urllib.request.urlopen(urllib.request.Request(url, body.encode(), {"content-type": "application/json"})))
print(reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"])`;
  const uvx = ["--no-config", "--offline", "--python", PYTHON, ...FROM_RELEASE];
  const proxy = ["tool-repair", "proxy", "--upstream", `${model.url}v1`, "--", PYTHON, "-c", agent];
  expect(JSON.parse(await newUser().succeed(join(TOOLS, "uvx"), [...uvx, ...proxy]))).toEqual({ tags: ["a"] });
});

test("RECORD lists every file with its hash, and no file has a data descriptor, which PyPI refuses", async () => {
  const program = `
import base64, hashlib, sys, zipfile
wheel = zipfile.ZipFile(sys.argv[1])
*names, record = wheel.namelist()
def line(name, data):
    return f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}"
assert wheel.read(record).decode().splitlines() == [*(line(name, wheel.read(name)) for name in names), f"{record},,"]
assert not any(each.flag_bits & 8 for each in wheel.infolist())
print(*names)`;
  expect(await newUser().succeed(PYTHON, ["-c", program, WHEEL])).toMatch(/licenses\/LICENSE .*THIRD-PARTY-NOTICES/);
});

describe("the platform's tag", () => {
  /** The start of a Mach-O file: its header, a command of another kind, and the one with the oldest macOS. */
  const machO = (major, minor) =>
    Buffer.from(
      Uint32Array.of(0xfeedfacf, 0, 0, 2, 2, 32, 0, 0, 0x1b, 8, 0x32, 24, 1, (major << 16) | (minor << 8), 0, 0).buffer,
    );

  test.each([
    ["linux-arm64", Buffer.from("\0GLIBC_2.2.5\0GLIBC_2.28\0GLIBC_2.9\0"), "manylinux_2_28_aarch64"],
    ["darwin-arm64", machO(13, 0), "macosx_13_0_arm64"],
    ["darwin-x64", machO(13, 4), "macosx_14_0_x86_64"],
    ["windows-x64", Buffer.alloc(0), "win_amd64"],
  ])("of %s follows what its binary needs", (platform, binary, tag) => {
    expect(platformTag(platformNamed(platform), binary)).toBe(tag);
  });
});

test("a wheel that PyPI would refuse fails the release", () => {
  expect(() => checkWheelSize("a.whl", 100_000_001)).toThrow(/a\.whl.*limit for PyPI/);
});
