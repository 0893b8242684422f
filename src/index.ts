export { createSession } from "./adapters/own-loop.ts";
export type {
  DecidedOutcome,
  GivenCall,
  GivenReply,
  RepairSession,
  RequestOptions,
  SessionCallDecision,
  SessionOptions,
  SessionReplyDecision,
} from "./adapters/types.ts";
export type { Config, Mode, Profile } from "./config/settings.ts";
export { type Edit, type EditOutcome, repairEdit } from "./engine/edits/repair-edit.ts";
export type { JsonSchema, Outcome, Problem, Repair, RuleName, Status } from "./engine/types.ts";
export { repairToolCallStream, type StreamOptions } from "./hosts/dsh/repair-stream.ts";
export type { StreamChunk, StreamedCall, StreamTool } from "./hosts/dsh/stream-types.ts";
export {
  type RepairedReply,
  type Reply,
  repairReply,
  repairToolCall,
  type Tool,
  type ToolCall,
  type ToolDefinition,
} from "./repair-tool-call.ts";
