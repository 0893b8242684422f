/** Bun reads these before any of our code runs: one adds to its arguments, and the other makes the binary a plain Bun. */
export const BUN_VARIABLES = ["BUN_OPTIONS", "BUN_BE_BUN"] as const;

/** Laid over an environment, this lets the binary start as itself. */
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
