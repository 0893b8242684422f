import { copyFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { compileBinary } from "../../scripts/bundle.ts";
import { createSession, dshRecords, RECORD } from "../support/logs.ts";
import { BINARY as BUILT, createSandbox, write } from "../support/sandbox.ts";
import { type Program, runOnce } from "./measure.ts";
import { converse, toolList } from "./workloads.ts";

export interface Scene {
  host?: "claude-code" | "dsh" | "dsh-codex";
  tool?: string;
  /** The arguments of the nth run's call. They differ, as a call that is sent again is not blocked again. */
  input?: (run: number) => object;
  state?: "warm" | "empty" | "read-only";
  logBytes?: number;
  tools?: number;
  prints?: RegExp;
}

export const BLOCKED: Scene = { input: (run) => ({ label: `build ${run}`, limit: "2k" }), prints: /"deny"/ };

const scratch = createSandbox();

const [BINARY, FLOOR, builtFloor] = ["tool-repair", "floor", "floor-built"].map((name) => join(scratch.root, name));
await compileBinary({ outfile: builtFloor }, "test/benchmark/floor.ts");

/** How a file came into the page cache can change its start-up by a quarter, so both programs are copied anew together. */
function copyPrograms(): void {
  for (const [built, copy] of [
    [BUILT, BINARY],
    [builtFloor, FLOOR],
  ]) {
    rmSync(copy, { force: true });
    copyFileSync(built, copy);
  }
}

copyPrograms();

export const floor = (input = () => "{}"): Program => ({ command: [FLOOR], input, env: scratch.env, prints: /^$/ });

/** `check` on a PreToolUse payload. Each run is a new call of one session. */
export async function hook(scene: Scene): Promise<Program> {
  const { host = "claude-code", tool = RECORD, state = "warm", prints = /^$/ } = scene;
  const { input = (run) => ({ label: `build ${run}`, limit: 3, tags: ["a", "b"] }) } = scene;
  copyPrograms();
  const box = createSandbox();
  const session = createSession(box.root, host, { tools: toolList(scene.tools ?? 30) });
  converse(session, scene.logBytes ?? 200_000);
  let runs = 0;

  function nextPayload(): string {
    if (state === "empty") rmSync(box.state, { recursive: true, force: true });
    const sent = input(runs++);
    if (host !== "dsh-codex") return JSON.stringify(session.before(tool, sent));
    const payload = session.before(tool, { command: "" });
    session.append(dshRecords.call(payload.tool_use_id, tool, JSON.stringify(sent)));
    return JSON.stringify(payload);
  }

  const env = {
    // A path below a file refuses every write, even root's.
    HOME: state === "read-only" ? write(join(box.root, "file"), "") : box.home,
    CLAUDE_PROJECT_DIR: box.workspace,
  };
  const program = { command: [BINARY, "check", "--host", host, "--mode", "assist"], input: nextPayload, env, prints };
  await runOnce(program);
  // A live log has always grown since the hook last noted its position.
  converse(session, 20_000);
  return program;
}
