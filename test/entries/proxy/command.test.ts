import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { BINARY, createSandbox, listFiles, write } from "../../support/sandbox.ts";
import { SCHEMA, send, startProxy, startUpstream } from "./support.ts";

const URL_PATTERN = /^http:\/\/127\.0\.0\.1:\d+$/;

async function runUnderProxy(command, { flags = [], sandbox = createSandbox(), answer, ...options } = {}) {
  const upstream = await startUpstream(answer);
  const result = await sandbox.cli(["proxy", "--upstream", `${upstream.url}/v1`, ...flags, "--", ...command], options);
  return { ...result, upstream, lines: result.stdout.trimEnd().split("\n") };
}

/** A program of this name that prints what it was given. */
function printer(sandbox, name, variable = "OPENAI_BASE_URL") {
  const path = write(join(sandbox.root, name), `#!/bin/sh\nprintf '%s\\n' "$${variable}" "$@"\n`);
  chmodSync(path, 0o755);
  return path;
}

test("without a command it prints the base URL and how to use it, and ends on a signal", async () => {
  const upstream = await startUpstream();
  const { url, stop } = await startProxy(upstream.url);
  expect(url).toMatch(URL_PATTERN);
  expect(await stop()).toEqual({ status: 0, stderr: "", stdout: expect.stringContaining(`OPENAI_BASE_URL=${url} `) });
  const again = await startProxy(upstream.url, ["--port", new URL(url).port]);
  expect([again.url, (await send(url)).text]).toEqual([url, "ok"]);
});

test("with a host, it prints that host's own command", async () => {
  const { url, stop } = await startProxy((await startUpstream()).url, ["--host", "codex"]);
  expect((await stop()).stdout).toContain(`  codex -c 'openai_base_url="${url}"'\n`);
});

test("a command is pointed at the proxy, which repairs its calls and prints nothing", async () => {
  const tool_calls = [{ id: "c", function: { name: "record", arguments: '{"label":"a","tags":"x"}' } }];
  const answer = (response) => response.end(JSON.stringify({ choices: [{ message: { tool_calls } }] }));
  const script = `const reply = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", { method: "POST", body: await Bun.stdin.text() });
    console.log((await reply.json()).choices[0].message.tool_calls[0].function.arguments);`;
  const input = JSON.stringify({ tools: [{ function: { name: "record", parameters: SCHEMA } }] });
  const result = await runUnderProxy([process.execPath, "-e", script], { answer, input });
  expect(result).toMatchObject({ status: 0, stderr: "", stdout: '{"label":"a","tags":["x"]}\n' });
  expect(result.upstream.requests).toMatchObject([{ url: "/v1/chat/completions" }]);
});

test("a command keeps its arguments, and nothing is written for it", async () => {
  const sandbox = createSandbox();
  const args = ["--port", "a b", "$HOME", "--", "--help", "codex"];
  const { lines } = await runUnderProxy([printer(sandbox, "agent", "ANTHROPIC_BASE_URL"), ...args], { sandbox });
  expect([lines, listFiles(sandbox.home)]).toEqual([[expect.stringMatching(URL_PATTERN), ...args], []]);
});

test("a command does not take a company's proxy to loopback", async () => {
  const env = { HTTPS_PROXY: (await startUpstream()).url, NO_PROXY: "intranet" };
  expect((await runUnderProxy(["printenv", "no_proxy"], { env })).stdout).toBe("intranet,127.0.0.1\n");
});

test.each([
  ["exit 7", 7],
  ["kill -KILL $$", 137],
  ...["TERM", "INT", "HUP", "QUIT", "USR1", "USR2"].map((name) => [
    `trap 'exit 9' ${name}; kill -${name} $PPID; for i in $(seq 400); do sleep 0.05; done`,
    9,
  ]),
])("passes on signals and the exit status: %s", async (script, status) => {
  expect(await runUnderProxy(["sh", "-c", script], { timeout: 30_000 })).toMatchObject({ status, stderr: "" });
});

test("in a terminal, one Ctrl-C reaches the command once, and the proxy goes on serving", async () => {
  const { url } = await startUpstream();
  const script = `let presses = 0;
    process.on("SIGINT", () => presses++);
    console.log("ready");
    while (presses === 0) await Bun.sleep(10);
    await Bun.sleep(300);
    process.exit((await fetch(process.env.OPENAI_BASE_URL)).ok ? 10 + presses : 1);`;
  const child = Bun.spawn([BINARY, "proxy", "--upstream", url, "--", process.execPath, "-e", script], {
    env: createSandbox().env,
    terminal: { data: (terminal, bytes) => Buffer.from(bytes).includes("ready") && terminal.write("\x03") },
  });
  expect(await child.exited).toBe(11);
  child.terminal.close();
});

test.each([
  ["the built-in provider", [], "openai_base_url", ""],
  ["the config's provider", [], "model_providers.lab.base_url"],
  ["a profile's provider", ["exec", "-p", "work"], "model_providers.office.base_url"],
  ["the provider that -c names", ["-c", 'model_provider="mine"', "go"], "model_providers.mine.base_url"],
])("Codex is known by its name, and pointed with %s", async (_title, args, key, config = 'model_provider = "lab"') => {
  const sandbox = createSandbox();
  write(join(sandbox.home, ".codex/config.toml"), `\ufeff${config}\r\n`);
  write(join(sandbox.home, ".codex/work.config.toml"), 'model_provider = "office"');
  const { lines, stderr } = await runUnderProxy(["env", "A=b", printer(sandbox, "codex"), ...args], { sandbox });
  expect(lines).toEqual(["", "-c", expect.stringContaining(`${key}="http://127.0.0.1:`), ...args]);
  expect(stderr).toContain("codex sent nothing through the proxy");
});

test("wrong usage is one line that names the cause", async () => {
  const { url } = await startUpstream();
  const { port } = new URL(url);
  const { cli } = createSandbox();
  for (const [args, cause] of [
    [[], "--upstream"],
    [["--upstream", "localhost:8000"], "http:// or https://"],
    [["--upstream", url.replace("//", "//me:SECRET@")], "user name or password"],
    [["--upstream", url, "--port", "70000"], "0 to 65535"],
    [["--upstream", url, "--port", port], "own address"],
    [["--upstream", (await startUpstream()).url, "--port", port], "in use"],
    [["--upstream", url, "--host", "vim"], "codex, qwen"],
    [["--upstream", url, "--", "no-such-agent"], "cannot run no-such-agent: there is no such file"],
  ]) {
    const { status, stdout, stderr } = await cli(["proxy", ...args], { timeout: 30_000 });
    expect([status, stdout, stderr]).toEqual([1, "", expect.stringContaining(cause)]);
    expect(stderr).toMatch(/^tool-repair: (?!.*SECRET).*\n$/);
  }
});
