import { existsSync } from "node:fs";

export interface Program {
  command: string[];
  input: string;
  env: Record<string, string>;
  /** Untimed, before each run. */
  prepare?: () => void;
  /** What stdout and stderr together must match, so that a run that failed early is never timed as a fast one. */
  prints: RegExp;
}

export interface Comparison {
  milliseconds: number;
  ratio: number;
  quartiles: [number, number];
  cpuRatio: number;
}

export async function runOnce({ command, input, env, prepare, prints }: Program) {
  prepare?.();
  const bytes = Buffer.from(input);
  const start = performance.now();
  const child = Bun.spawn(command, { env, stdin: "pipe", stdout: "pipe", stderr: "pipe" });
  child.stdin.write(bytes);
  const [stdout, stderr, status] = await Promise.all([
    child.stdout.bytes(),
    child.stderr.text(),
    child.exited,
    child.stdin.end(),
  ]);
  const wall = performance.now() - start;
  const output = Buffer.from(stdout.subarray(0, 4000)).toString() + stderr;
  if (status !== 0 || !prints.test(output))
    throw new Error(`${command.join(" ")} exited with ${status} and printed: ${output.slice(0, 500)}`);
  return { wall, cpu: Number(child.resourceUsage()?.cpuTime.total), stderr };
}

function quantile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * fraction)];
}

/** The two take turns at going first, so that drift and other load fall on both alike. */
export async function compare(subject: Program, reference: Program, pairs: number): Promise<Comparison> {
  const times = [];
  for (let pair = -1; pair < pairs; pair++) {
    const order = pair % 2 === 0 ? [subject, reference] : [reference, subject];
    const results = [await runOnce(order[0]), await runOnce(order[1])];
    // The first pair only warms the page cache.
    if (pair >= 0) times.push(pair % 2 === 0 ? results : results.reverse());
  }
  const median = (of) => quantile(times.map(of), 0.5);
  const ratios = times.map(([ours, theirs]) => ours.wall / theirs.wall);
  return {
    milliseconds: median(([ours]) => ours.wall),
    ratio: quantile(ratios, 0.5),
    quartiles: [quantile(ratios, 0.25), quantile(ratios, 0.75)],
    cpuRatio: median(([ours, theirs]) => ours.cpu / theirs.cpu),
  };
}

/** Through `time`, because a direct child's peak starts at that of the process that spawned it. */
export async function peakMegabytes(program: Program): Promise<number | undefined> {
  if (!existsSync("/usr/bin/time")) return undefined;
  const [flag, pattern, unit] =
    process.platform === "linux"
      ? ["-v", /Maximum resident set size \(kbytes\): (\d+)/, 1024]
      : ["-l", /(\d+)\s+maximum resident set size/, 1];
  const { stderr } = await runOnce({
    ...program,
    command: ["/usr/bin/time", flag, ...program.command],
    prints: pattern,
  });
  return (Number(pattern.exec(stderr)?.[1]) * unit) / 1e6;
}
