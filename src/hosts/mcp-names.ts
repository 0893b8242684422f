import { createHash } from "node:crypto";

const DSH_LONGEST_NAME = 64;
const DSH_HASH_DIGITS = 12;

const safe = (name: string): string => name.replace(/[^A-Za-z0-9_-]/g, "_");

function dshName(server: string, tool: string): string {
  const whole = `mcp__${server}__${tool}`;
  if (safe(whole) === whole && whole.length <= DSH_LONGEST_NAME) return whole;
  const hash = createHash("sha256").update(`${server}\0${tool}`).digest("hex").slice(0, DSH_HASH_DIGITS);
  return `${safe(whole).slice(0, DSH_LONGEST_NAME - DSH_HASH_DIGITS - 1)}_${hash}`;
}

/** What Claude Code, DSH and OpenCode call a tool of an MCP server, each name once. */
export function mcpToolNames(server: string, tool: string): string[] {
  return [...new Set([safe(`mcp__${server}__${tool}`), dshName(server, tool), safe(`${server}_${tool}`)])];
}
