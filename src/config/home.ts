export function userHome(): string {
  const named = process.platform === "win32" ? process.env.USERPROFILE : process.env.HOME;
  // Never the empty string, which would put state in whatever project the hook runs in.
  return named || process.getBuiltinModule("node:os").homedir();
}

/** For a variable that was set where no shell expands `~`. */
export function expandHome(path: string | undefined): string | undefined {
  return path?.replace(/^~(?=$|[\\/])/, userHome);
}

/** A path in the state folder. */
export function statePath(...parts: string[]): string {
  const named = expandHome(process.env.TOOL_REPAIR_HOME);
  return [named || `${userHome()}/.tool-repair`, ...parts].join("/");
}
