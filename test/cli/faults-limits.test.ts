import { appendFileSync, truncateSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createSession, logBytes, RECORD } from "../support/logs.ts";
import { BINARY, createSandbox, parseLines, run } from "../support/sandbox.ts";

const MB = 2 ** 20;
const CPU_SECONDS = 30;
const MAX_MEGABYTES = 1024;
const canCap = process.platform === "linux" && Bun.which("prlimit") && Bun.which("time");

/** The runtime reserves far more address space than it uses, so the cap on memory is on the measured peak. */
async function runCapped(box, command, input) {
  const args = [`--cpu=${CPU_SECONDS}`, "time", "-qf", "%M", BINARY, ...command];
  const result = await run("prlimit", args, { env: box.env, input });
  const [, stderr, kilobytes] = /^([\s\S]*?)(\d+)\n$/.exec(result.stderr);
  expect(kilobytes / 1024).toBeLessThan(MAX_MEGABYTES);
  return { ...result, stderr };
}

const checkCapped = (box, input) => runCapped(box, ["check", "--explain"], input);

function checkArguments(text) {
  const box = createSandbox();
  const payload = JSON.stringify(createSession(box.root, "dsh").before(RECORD, "HERE"));
  return checkCapped(box, payload.replace('"HERE"', text));
}

const nested = (depth, inner = "") => `${"[".repeat(depth)}${inner}${"]".repeat(depth)}`;

describe.skipIf(!canCap)("under a cap on memory and time", () => {
  test("a payload just under the limit is judged", async () => {
    const { stderr } = await checkArguments(`{"label":"a","limit":null,"content":"${"x".repeat(31 * MB)}"}`);
    expect(stderr).toMatch(/^verdict +repaired/m);
  });

  test("a payload over the limit is declined", async () => {
    const result = await checkArguments(`{"content":"${"x".repeat(33 * MB)}"}`);
    expect(result).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringMatching(/^tool-repair: .*limit of 32 MB\n$/),
    });
  });

  test.each([
    ["nesting past the limit", `{"label":${nested(300)}}`, /deeper than 200/],
    ["nesting past the stack", `{"label":${nested(200_000)}}`, /deeper than 200/],
    ["deep nesting around a long number", `{"label":${nested(30_000, "1.5")}}`, /deeper than 200/],
    ["deep nesting in malformed text", JSON.stringify(`{label:${nested(20_000)}}`), /deeper than 200/],
  ])("%s goes on unchecked", async (_name, text, cause) => {
    const { status, stdout, stderr } = await checkArguments(text);
    expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
    expect(stderr).toMatch(/^verdict +unchecked/m);
    expect(stderr).toMatch(cause);
  });

  test("30 MB of empty objects are declined before they are parsed", async () => {
    const sent = `{"label":"a","tags":[${"{},".repeat(10 * MB)}1]}`;
    const tooMany = expect.stringMatching(/more than the limit of 1000000 JSON values/);
    expect(await checkArguments(sent)).toMatchObject({ status: 1, stdout: "", stderr: tooMany });
    const lines = [sent, JSON.stringify(sent), "{}"].map((text) => `{"tool":"t","schema":{},"arguments":${text}}\n`);
    const { stdout } = await runCapped(createSandbox(), ["repair"], lines.join(""));
    expect(parseLines(stdout)).toMatchObject([
      { error: tooMany },
      { status: "unchecked", reason: tooMany },
      { status: "valid" },
    ]);
  });

  test.each([
    ["nearly a million faulty items", `{"label":"a","tags":[${"1,".repeat(990_000)}1]}`],
    ["nearly a million fractions", `{"label":"a","tags":[${"1.5,".repeat(990_000)}1]}`],
    ["millions of fractions in a string", `{"label":"a","tags":"[${"1.5,".repeat(7_000_000)}1]"}`],
    ["half a million faulty objects", `{"label":"a","tags":[${"{},".repeat(499_000)}1]}`],
    ["megabytes of malformed text", JSON.stringify(`{label:[${"a,".repeat(2 * MB)}]}`)],
  ])("%s get a verdict", async (_name, text) => {
    const { status, stderr } = await checkArguments(text);
    expect(status).toBe(0);
    expect(stderr).toMatch(/^verdict +(unchecked|rejected|repaired)/m);
  });

  test.each([
    ["claude-code", "a line of 2 GB", (log) => truncateSync(log, 2048 * MB)],
    [
      "dsh",
      "frames that unpack to 2 GB",
      (log) => appendFileSync(log, Buffer.concat(Array(128).fill(Bun.zstdCompressSync(Buffer.alloc(16 * MB))))),
    ],
    [
      "dsh",
      "100,000 frames",
      (log) => appendFileSync(log, Buffer.concat(Array(100_000).fill(logBytes(log, [{ type: "step/end" }])))),
    ],
  ])("a log on %s that grows by %s", async (host, _name, grow) => {
    const box = createSandbox();
    const session = createSession(box.root, host);
    await box.check(session.before(RECORD, { label: "a" }));
    grow(session.log);
    const { stderr } = await checkCapped(box, JSON.stringify(session.before(RECORD, { label: "a", limit: null })));
    expect(stderr).toMatch(/^verdict +repaired\nschema +session log/m);
  });
});
