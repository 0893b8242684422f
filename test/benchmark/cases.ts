import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { compileBinary } from "../../scripts/bundle.ts";
import { createSession, dshRecords, RECORD } from "../support/logs.ts";
import { BINARY as BUILT, createSandbox, write } from "../support/sandbox.ts";
import { type Program, runOnce } from "./measure.ts";
import { callStream, converse, prose, toolList } from "./workloads.ts";

export interface Case {
  name: string;
  against: string;
  target?: number;
  /** For a case that takes too long for the usual number of pairs. */
  slow?: boolean;
  programs(): Promise<[subject: Program, reference: Program]>;
}

interface Scene {
  host?: "claude-code" | "dsh" | "dsh-codex";
  tool?: string;
  input?: object;
  event?: "before" | "after";
  mode?: string;
  state?: "warm" | "empty" | "read-only";
  logBytes?: number;
  tools?: number;
  /** Leaves the schema to the cache. */
  withoutLog?: boolean;
  prints?: RegExp;
}

const MB = 2 ** 20;
const VALID = { label: "build", limit: 3, tags: ["a", "b"] };
const FAULTY = { label: "build", limit: null, tags: '["a", "b"]' };
const BLOCKED = { input: FAULTY, prints: /"deny".*Corrected call/ };
const RECORDED = { event: "after", prints: /"status":"valid"/ } as const;
const scratch = createSandbox();

/** How a file came into the page cache can change its start-up by a quarter, so every program is a fresh copy. */
function freshCopy(path: string, name: string): string {
  copyFileSync(path, join(scratch.root, name));
  return join(scratch.root, name);
}

const BINARY = freshCopy(BUILT, "tool-repair");

export async function compiled(name: string, input: string, prints = /^$/): Promise<Program> {
  const outfile = join(scratch.root, name);
  if (!(await Bun.file(outfile).exists())) {
    await compileBinary({ outfile: `${outfile}-built` }, `test/benchmark/${name}.ts`);
    freshCopy(`${outfile}-built`, name);
  }
  return { command: [outfile], input, env: scratch.env, prints };
}

async function hook(scene: Scene): Promise<Program> {
  const { host = "claude-code", tool = RECORD, input = VALID, event = "before", state = "warm" } = scene;
  const box = createSandbox();
  const session = createSession(box.root, host, { tools: toolList(scene.tools ?? 30) });
  converse(session, scene.logBytes ?? 200_000);
  const payload = session[event](tool, host === "dsh-codex" ? { command: "" } : input);
  const logCall = () => session.append(dshRecords.call(payload.tool_use_id, tool, JSON.stringify(input)));
  if (host === "dsh-codex") logCall();
  const program: Program = {
    command: [BINARY, "check", "--host", host, "--mode", scene.mode ?? "block"],
    input: JSON.stringify(payload),
    // A path below a file refuses every write, even root's.
    env: {
      HOME: state === "read-only" ? write(join(box.root, "file"), "") : box.home,
      CLAUDE_PROJECT_DIR: box.workspace,
      ...(host === "claude-code" && { CLAUDECODE: "1" }),
    },
    prints: scene.prints ?? /^$/,
  };
  if (state === "empty") program.prepare = () => rmSync(box.state, { recursive: true, force: true });
  if (state !== "warm") return program;
  await runOnce(program);
  await runOnce(program);
  // A live log has always grown since the hook last noted its position.
  converse(session, 20_000);
  if (host === "dsh-codex") logCall();
  if (scene.withoutLog) rmSync(session.log);
  // A live call has a new id, and replacing the note left by the last run would make ext4 flush it.
  program.prepare = () => {
    for (const note of new Bun.Glob("sessions/*/call-*").scanSync(box.state)) rmSync(join(box.state, note));
  };
  return program;
}

function againstFloor(name: string, target: number | undefined, scene: Scene): Case {
  return {
    name,
    against: "floor",
    target,
    async programs() {
      const subject = await hook(scene);
      return [subject, await compiled("floor", subject.input)];
    },
  };
}

function againstSmall(name: string, scene: Scene, large: Scene): Case {
  return {
    name,
    against: "small case",
    target: 1.2,
    programs: async () => [await hook({ ...scene, ...large }), await hook(scene)],
  };
}

function tenfold(name: string, at: (scale: number) => Program | Promise<Program>): Case {
  return {
    name,
    against: "a tenth the size",
    target: 10,
    slow: true,
    programs: async () => [await at(10), await at(1)],
  };
}

const writeOf = (bytes: number, tool = "Write"): Scene => ({
  tool,
  input: { file_path: "/a.ts", content: prose(bytes) },
});
const repair = (lines: number): Program => ({
  command: [BINARY, "repair"],
  input: callStream(lines),
  env: scratch.env,
  prints: /^\{"status":"valid"/,
});
const dsh = { host: "dsh" } as const;
const readOnly = { host: "dsh", state: "read-only" } as const;

export const VALID_CALLS: Case[] = [
  againstFloor("valid call, Claude Code built-in", 1.3, { tool: "Read", input: { file_path: "/project/a.ts" } }),
  againstFloor("valid call, Claude Code MCP", 1.3, {}),
  againstFloor("valid call, DSH", 1.3, dsh),
  againstFloor("valid call, DSH Codex bridge", 1.3, { host: "dsh-codex" }),
];

export const CASES: Case[] = [
  ...VALID_CALLS,
  againstFloor("PostToolUse line, Claude Code", 1.5, RECORDED),
  againstFloor("PostToolUse line, DSH", 1.5, { ...dsh, ...RECORDED }),
  againstFloor("blocked call, Claude Code", 2, BLOCKED),
  againstFloor("blocked call, DSH", 2, { ...dsh, ...BLOCKED }),
  againstFloor("rewritten call, Claude Code", 2, { input: FAULTY, mode: "rewrite", prints: /updatedInput/ }),
  againstFloor("first call, Claude Code", 5, { state: "empty" }),
  againstFloor("first call, DSH", 5, { ...dsh, state: "empty" }),
  againstFloor("read-only home, valid call", 5, readOnly),
  againstFloor("read-only home, PostToolUse", 5, { ...readOnly, ...RECORDED }),
  againstFloor("read-only home, blocked call", 5, { ...readOnly, ...BLOCKED }),
  againstFloor("1 MB Write, Claude Code", 1.5, writeOf(MB)),
  againstFloor("1 MB write, DSH", 1.5, { ...dsh, ...writeOf(MB, "write") }),
  againstSmall("50 MB log, Claude Code", {}, { logBytes: 50 * MB }),
  againstSmall("50 MB log, DSH", dsh, { logBytes: 50 * MB }),
  againstSmall("50 MB log, blocked call", BLOCKED, { logBytes: 50 * MB }),
  againstSmall("50 MB log, read-only home, valid call", readOnly, { logBytes: 50 * MB }),
  {
    ...againstSmall("50 MB log, read-only home, blocked call", { ...readOnly, ...BLOCKED }, { logBytes: 50 * MB }),
    slow: true,
  },
  againstSmall("2,000 cached tools", { withoutLog: true }, { tools: 2000 }),
  againstSmall("2,000 tools, all offered in this session", {}, { tools: 2000 }),
  {
    name: "`repair`, 50,000 valid calls",
    against: "bare parse and Ajv",
    target: 3,
    slow: true,
    async programs() {
      const subject = repair(50_000);
      return [subject, await compiled("bare-ajv", subject.input, /^50000$/m)];
    },
  },
  tenfold("10 MB Write", (scale) => hook(writeOf(scale * MB))),
  tenfold("repair of 20,000 list items", (scale) =>
    hook({ ...BLOCKED, input: { label: "a", tags: Array(2000 * scale).fill(7) }, prints: /"deny"/ }),
  ),
  tenfold("first read of a whole 50 MB log", (scale) => hook({ ...BLOCKED, state: "empty", logBytes: scale * 5 * MB })),
  tenfold("`repair` on 50,000 lines", (scale) => repair(scale * 5000)),
];

if (Bun.which("bash") && Bun.which("jq"))
  CASES.push({
    name: "baseline: bash and five jq calls",
    against: "floor",
    slow: true,
    async programs() {
      const { input } = await hook({});
      const command = ["bash", join(import.meta.dirname, "jq-hook.sh")];
      return [{ command, input, env: { PATH: `${process.env.PATH}` }, prints: /^$/ }, await compiled("floor", input)];
    },
  });
