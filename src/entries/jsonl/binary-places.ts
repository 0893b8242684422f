import { wiring } from "./messages.ts";

type Variables = Readonly<Record<string, string | undefined>>;

const ABSOLUTE = /^(?:[\\/]|[A-Za-z]:[\\/])/;

/**
 * Where a plugin looks for the binary, in order. A project's wiring names none, so that it can be committed. The
 * project itself must not be able to supply one, so relative folders and those inside it are left out.
 */
export function binaryPlaces(variables: Variables, project: string): string[] {
  if (wiring.binary !== undefined) return [wiring.binary];
  const onWindows = !project.startsWith("/");
  const home = (onWindows ? variables.USERPROFILE : variables.HOME) ?? "";
  const state = (variables.TOOL_REPAIR_HOME || "~/.tool-repair").replace(/^~(?=$|[\\/])/, () => home || "~");
  const inside = project + (onWindows ? "\\" : "/");
  const onPath = (variables.PATH ?? "").split(onWindows ? ";" : ":");
  return [`${state}/bin`, ...onPath.filter((folder) => folder !== project && !folder.startsWith(inside))]
    .filter((folder) => ABSOLUTE.test(folder))
    .map((folder) => `${folder}/tool-repair${onWindows ? ".exe" : ""}`);
}
