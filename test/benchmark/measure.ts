export interface Program {
  command: string[];
  /** Makes each run's standard input, untimed. */
  input: () => string;
  env: Record<string, string>;
  /** What stdout and stderr together must match, so that a run that failed early is never timed as a fast one. */
  prints: RegExp;
}

export async function runOnce({ command, input, env, prints }: Program) {
  const bytes = Buffer.from(input());
  const start = performance.now();
  const child = Bun.spawn(command, { env, stdin: "pipe", stdout: "pipe", stderr: "pipe" });
  child.stdin.write(bytes);
  const [stdout, stderr, status] = await Promise.all([
    child.stdout.bytes(),
    child.stderr.text(),
    child.exited,
    child.stdin.end(),
  ]);
  const milliseconds = performance.now() - start;
  const output = Buffer.from(stdout.subarray(0, 4000)).toString() + stderr;
  if (status !== 0 || !prints.test(output))
    throw new Error(`${command.join(" ")} exited with ${status} and printed: ${output.slice(0, 500)}`);
  return { milliseconds, stdout, stderr };
}

function quantile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * fraction)];
}

export const median = (values: number[]): number => quantile(values, 0.5);

/** A table's cell for the median, with the quartiles. */
export function withQuartiles(values: number[]): string {
  const [middle, low, high] = [0.5, 0.25, 0.75].map((fraction) => quantile(values, fraction).toFixed(2));
  return `${middle} (${low} to ${high})`;
}

/** The two take turns at going first, so that drift and other load fall on both alike. */
export async function alternate<T>(pairs: number, one: () => Promise<T>, other: () => Promise<T>): Promise<T[][]> {
  const results = [];
  for (let pair = 0; pair < pairs; pair++)
    results.push(pair % 2 === 0 ? [await one(), await other()] : [await other(), await one()].reverse());
  return results;
}

/** The subject's time, and its ratio to the reference's as a number and as a table's cell. */
export async function compare(subject: Program, reference: Program, pairs: number) {
  const timer = (program: Program) => async () => (await runOnce(program)).milliseconds;
  // The first pair only warms the page cache.
  const times = (await alternate(pairs + 1, timer(subject), timer(reference))).slice(1);
  const ratios = times.map(([ours, theirs]) => ours / theirs);
  return { milliseconds: median(times.map(([ours]) => ours)), ratio: median(ratios), ratioCell: withQuartiles(ratios) };
}

/** Runs through `time`, because a direct child's peak starts at that of the process that spawned it. */
export async function runWithPeak(program: Program) {
  const [flag, pattern, unit] =
    process.platform === "linux"
      ? ["-v", /Maximum resident set size \(kbytes\): (\d+)/, 1024]
      : ["-l", /(\d+)\s+maximum resident set size/, 1];
  const result = await runOnce({ ...program, command: ["/usr/bin/time", flag, ...program.command], prints: pattern });
  return { ...result, megabytes: (Number(pattern.exec(result.stderr)?.[1]) * unit) / 1e6 };
}
