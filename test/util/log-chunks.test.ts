import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bytesIn } from "../../src/util/files.ts";
import { linesWith, readLogChunks } from "../../src/util/lines.ts";
import { ZSTD_MAGIC } from "../../src/util/log-bytes.ts";
import { createSandbox, write } from "../support/sandbox.ts";

const { root } = createSandbox();
const frame = (text) => Bun.zstdCompressSync(Buffer.from(text));
const frameOf = (lines) => frame(`${lines.join("\n")}\n`);
const noise = (count) => Array.from({ length: count }, () => randomBytes(500).toString("hex"));

async function readBack(parts, { name = "log.jsonl.zstd", from = 0 } = {}) {
  const bytes = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const result = { lines: [], resumeAt: from, largestChunk: 0, size: bytes.length };
  for await (const chunk of readLogChunks(write(join(root, name), bytes), from, bytes.length)) {
    for (const line of linesWith(chunk.lines)) result.lines.push(line);
    result.resumeAt = chunk.resumeAt;
    result.largestChunk = Math.max(result.largestChunk, chunk.lines.length);
  }
  return result;
}

describe("a plain log", () => {
  const name = "log.jsonl";

  test("keeps lines and characters whole across windows", async () => {
    const lines = ["é".repeat(1_500_001), ...noise(2000)];
    expect((await readBack([`x${lines.join("\n")}\n`], { name })).lines).toEqual([`x${lines[0]}`, ...lines.slice(1)]);
  });

  test("gives a half line last, and resumes before it", async () => {
    expect(await readBack(["\ufeffa\r\n\nb\nhal"], { name })).toMatchObject({ lines: ["a", "b", "hal"], resumeAt: 9 });
  });
});

describe("a log in zstd frames", () => {
  test("is read across many windows", async () => {
    const lines = noise(2000);
    const result = await readBack(lines.map((line) => frameOf([line])));
    expect(result).toMatchObject({ lines, resumeAt: result.size });
  });

  test("is known by its content under another name", async () => {
    expect((await readBack([frame("a\n")], { name: "copy.bak" })).lines).toEqual(["a"]);
  });

  test("joins lines across frames", async () => {
    expect((await readBack([frame("a\nb"), frame("c"), frame("d\ne\n")])).lines).toEqual(["a", "bcd", "e"]);
  });

  test("never resumes in the middle of a line", async () => {
    expect((await readBack([frame("a\nb"), frame("c")])).resumeAt).toBe(0);
  });

  test("leaves a last frame that is cut anywhere for a later read", async () => {
    const [first, last] = [frame("a\n"), frame("the last line\n")];
    for (let cut = 1; cut < last.length; cut++)
      expect(await readBack([first, last.subarray(0, cut)])).toMatchObject({ lines: ["a"], resumeAt: first.length });
  });

  test("goes on at the next frame from any place inside one", async () => {
    const first = frame("the first line\n");
    for (let from = 1; from <= first.length; from++)
      expect((await readBack([first, frame("b\n")], { from })).lines).toEqual(["b"]);
  });

  test("goes on from inside a frame that spans several windows", async () => {
    expect((await readBack([frameOf(noise(2000)), frame("b\n")], { from: 100 })).lines).toEqual(["b"]);
  });

  test("is not ended by bytes that only look like the start of a long frame", async () => {
    const lookalike = [...ZSTD_MAGIC, 0, 0, 0, 0, 8];
    expect((await readBack([lookalike, frame("b\n")])).lines).toEqual(["b"]);
  });

  test.each([2, 2000])("goes on after a crash tore a frame of %i lines", async (count) => {
    const torn = frameOf(noise(count));
    const { lines } = await readBack([frame("a\n"), torn.subarray(0, torn.length >> 1), frame("b\n")]);
    expect([lines[0], lines.at(-1)]).toEqual(["a", "b"]);
  });

  test.each([
    ["packed", noise(3000)],
    ["unpacked", Array(40_000).fill("x".repeat(999))],
  ])("streams a frame that is huge when %s, and reads those after it", async (_, lines) => {
    const result = await readBack([frame("a\n"), frameOf(lines), frame("b\n"), frame("cut\n").subarray(0, 8)]);
    expect(result.lines.join()).toBe(["a", ...lines, "b"].join());
    expect(result.resumeAt).toBe(result.size - 8);
    expect(result.largestChunk).toBeLessThan(2 ** 20);
  });

  test("reads what there is of a huge last frame, and resumes before it", async () => {
    const [first, lines] = [frame("a\n"), noise(3000)];
    const result = await readBack([first, frameOf(lines).subarray(0, 1_000_000)]);
    expect(result.lines.slice(0, 1001)).toEqual(["a", ...lines.slice(0, 1000)]);
    expect(result.resumeAt).toBe(first.length);
  });
});

test("linesWith gives each matching line once", () => {
  expect([...linesWith(Buffer.from("ab ab\ncd\nxab"), "ab")]).toEqual(["ab ab", "xab"]);
});

test("only a regular file has a size", async () => {
  const paths = [write(join(root, "three"), "abc"), root, join(root, "absent")];
  expect(paths.map(bytesIn)).toEqual([3, 0, 0]);
});
