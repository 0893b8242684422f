import { against, printTable } from "./markdown.ts";
import { compare, runWithPeak } from "./measure.ts";
import { BLOCKED, floor, hook, type Scene } from "./programs.ts";

const PAIRS = 101;

const CASES: [name: string, scene: Scene, floors?: number][] = [
  ["valid call, Claude Code built-in", { tool: "Read", input: (run) => ({ file_path: `/project/${run}.ts` }) }, 2],
  ["valid call, Claude Code MCP", {}, 2],
  ["valid call, DSH's Claude Code bridge", { host: "dsh" }, 2],
  ["valid call, DSH's Codex bridge", { host: "dsh-codex" }, 2],
  ["blocked call, Claude Code", BLOCKED, 3],
  ["blocked call, DSH's Claude Code bridge", { ...BLOCKED, host: "dsh" }, 3],
  ["valid call, DSH with a read-only home", { host: "dsh", state: "read-only" }],
  ["blocked call, DSH with a read-only home", { ...BLOCKED, host: "dsh", state: "read-only" }],
];

export async function benchmark(): Promise<void> {
  const rows = [];
  for (const [name, scene, target] of CASES) {
    const program = await hook(scene);
    const payload = program.input();
    const { milliseconds, ratio, ratioCell } = await compare(
      program,
      floor(() => payload),
      PAIRS,
    );
    const { megabytes } = await runWithPeak(program);
    rows.push([name, milliseconds.toFixed(1), ratioCell, megabytes.toFixed(0), against(ratio, target)]);
  }
  printTable(["`check` on", "ms", "floors (quartiles)", "peak MB", "target"], rows);
}
