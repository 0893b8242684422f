/** Bun reads these before any of our code runs: one adds to its arguments, and the other makes the binary a plain Bun. */
export const BUN_VARIABLES = ["BUN_OPTIONS", "BUN_BE_BUN"] as const;

/** Added to the environment of a child process, so that those variables do not affect the binary. */
export const BLANK_BUN_VARIABLES = { BUN_OPTIONS: "", BUN_BE_BUN: "" };

/** The environment as the user set it. The npm launcher hides Bun's variables under this prefix. */
export function userEnvironment(): Record<string, string> {
  const entries = Object.entries(process.env as Record<string, string>);
  return Object.fromEntries(entries.map(([name, value]) => [name.replace(/^TOOL_REPAIR_HIDDEN_/, ""), value]));
}

/** Whether the value of `TOOL_REPAIR_DISABLE` turns hooks and plugins off. */
export function meansDisabled(value: string | undefined): boolean {
  return value === "1" || value === "true";
}

export function userHome(): string {
  const named = process.platform === "win32" ? process.env.USERPROFILE : process.env.HOME;
  // Never the empty string, which would put state in whatever project the hook runs in.
  return named || process.getBuiltinModule("node:os").homedir();
}

/** Expands a leading `~`, since a variable may have been set where no shell did so. */
export function expandHome(path: string | undefined): string | undefined {
  return path?.replace(/^~(?=$|[\\/])/, userHome);
}

/** A path in the state folder. */
export function statePath(...parts: string[]): string {
  const named = expandHome(process.env.TOOL_REPAIR_HOME);
  return [named || `${userHome()}/.tool-repair`, ...parts].join("/");
}
