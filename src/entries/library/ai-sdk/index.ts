// `tool-repair/ai-sdk`. Only types come from `ai`.
export type { AdapterOptions as ToolRepairOptions, DecidedOutcome } from "../types.ts";
export { toolRepairMiddleware } from "./middleware.ts";
export { repairToolCall } from "./repair-function.ts";
