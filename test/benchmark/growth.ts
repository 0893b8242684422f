import { against, printTable } from "./markdown.ts";
import { compare } from "./measure.ts";
import { BLOCKED, hook, type Scene } from "./programs.ts";
import { prose } from "./workloads.ts";

const PAIRS = 11;
const MB = 2 ** 20;

function writeOf(bytes: number): Scene {
  const content = prose(bytes);
  return { tool: "Write", input: () => ({ file_path: "/a.ts", content }) };
}

const listOf = (items: number): Scene => ({
  ...BLOCKED,
  input: (run) => ({ label: `list ${run}`, limit: "2k", tags: Array(items).fill(7) }),
});

/** Each scene at a scale. Ten times the input may take at most ten times as long. */
const CASES: Record<string, (scale: number) => Scene> = {
  "a 10 MB `Write`": (scale) => writeOf(scale * MB),
  "a blocked call with 5,000 faulty list items": (scale) => listOf(scale * 500),
  "a 50 MB log, indexed": (scale) => ({ logBytes: scale * 5 * MB }),
  "a 50 MB log, first read": (scale) => ({ ...BLOCKED, state: "empty", logBytes: scale * 5 * MB }),
  "a 50 MB log, blocked call with a read-only home": (scale) => ({
    ...BLOCKED,
    host: "dsh",
    state: "read-only",
    logBytes: scale * 5 * MB,
  }),
  "2,000 tools on offer": (scale) => ({ tools: scale * 200 }),
};

export async function benchmark(): Promise<void> {
  const rows = [];
  for (const [name, sceneAt] of Object.entries(CASES)) {
    const { milliseconds, ratio, ratioCell } = await compare(await hook(sceneAt(10)), await hook(sceneAt(1)), PAIRS);
    rows.push([name, milliseconds.toFixed(1), ratioCell, against(ratio, 10)]);
  }
  printTable(["`check` with", "ms", "times a tenth the size (quartiles)", "target"], rows);
}
