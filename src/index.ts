export type { Config, Mode, Profile } from "./config/settings.ts";
export type { JsonSchema, Outcome, Problem, Repair, RuleName, Status } from "./engine/types.ts";
export { repairToolCall, type ToolCall } from "./repair-tool-call.ts";
