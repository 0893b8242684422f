import type { FoundProgram } from "./live/play.ts";
import { inThrowaway, runIn } from "./live/throwaway.ts";
import type { Check, HostProgram } from "./wiring.ts";

const LONGEST_ANSWER_SECONDS = 20;

/** Asks in a throwaway home, because some hosts write to theirs, and look for updates, even for this. */
export async function findProgram(program: HostProgram): Promise<FoundProgram | undefined> {
  const path = Bun.which(program.name);
  if (!path) return undefined;
  const { output, failure } = await inThrowaway(
    () => undefined,
    (place) => runIn(place, [path, "--version"], LONGEST_ANSWER_SECONDS),
  );
  // Warnings come before the version, and may name that of a runtime.
  const version = /^(?!.*warn).*?(\d+\.\d+\.\d+(?:-[\w.]+)?)/im.exec(output)?.[1];
  return { ...program, path, version: failure === undefined ? version : undefined };
}

/** Before 1.0, the second number is the one that marks a break. */
const majorOf = (version: string): string | undefined => /^(?:0\.)?\d+/.exec(version)?.[0];

export function checkVersion({ name: program, path, version, testedVersions }: FoundProgram): Check {
  const name = "version";
  const remedy = "Run `tool-repair doctor --live` to try it.";
  if (version === undefined) return { name, status: "warn", detail: `could not tell the version of ${path}`, remedy };
  const detail = `${program} ${version} (${path})`;
  if (testedVersions.map(majorOf).includes(majorOf(version))) return { name, status: "ok", detail };
  const tested = `tool-repair was tested with ${testedVersions.join(" and ")}`;
  return { name, status: "warn", detail: `${detail} is an untested major version: ${tested}`, remedy };
}
