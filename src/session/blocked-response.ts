/** Whether a tool's result is our own denial. Hosts put a few words of their own before it. */
export function wasBlockedByUs(response: unknown): boolean {
  return (
    typeof response === "string" && /^[^\n]{0,300}\[tool-repair\] [^\n]* It did not run\./.test(response.slice(0, 1000))
  );
}
