export function userHome(): string {
  const named = process.platform === "win32" ? process.env.USERPROFILE : process.env.HOME;
  // Never the empty string, which would put state in whatever project the hook runs in.
  return named || process.getBuiltinModule("node:os").homedir();
}

/** A path in the state folder. */
export function statePath(...parts: string[]): string {
  const named = process.env.TOOL_REPAIR_HOME?.replace(/^~(?=$|[\\/])/, userHome);
  return [named || `${userHome()}/.tool-repair`, ...parts].join("/");
}
