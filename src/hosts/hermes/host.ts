import type { Host } from "../host.ts";
import { BUILT_INS } from "./tools.ts";

/** How its file tools answer a repeat: with a stub, or with a warning or a refusal that counts the times. */
const REPEATED =
  /"(?:dedup": true|already_(?:read|searched)": \d|_warning": "You have (?:read|run) this exact|_hint": "This is failure #)/;
/** Its guardrail warns when one of these gives the same result again, and when any call fails again. */
const WATCHED =
  /^(?:read_file|search_files|web_(?:search|extract)|session_search|browser_(?:snapshot|console|get_images))$/;

export const hermes: Host = {
  name: "hermes",
  catalog: "hermes",
  builtIns: BUILT_INS,
  resumes: ["empty", "reasoning", "limit"],
  wrapperTool: "tool_call",
  wrapsUnlisted: true,
  onRepeat: (tool, { text, failed }) => ({ isSame: REPEATED.test(text), isTold: failed || WATCHED.test(tool) }),
  wiring: async () => (await import("./install.ts")).hermesWiring,
  logFormat: async () => (await import("./replay.ts")).hermesHistory(hermes),
};
