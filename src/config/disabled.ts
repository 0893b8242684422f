/** Whether the value of `TOOL_REPAIR_DISABLE` turns hooks and plugins off. */
export function meansDisabled(value: string | undefined): boolean {
  return value === "1" || value === "true";
}
