export { type Edit, type EditOutcome, repairEdit } from "./engine/check-edit.ts";
export type { JsonSchema, Problem, PublicOutcome as Outcome, Repair, RuleName, Status } from "./engine/types.ts";
export { createSession } from "./entries/library/own-loop.ts";
export {
  type RepairedReply,
  type Reply,
  repairReply,
  repairToolCall,
  type Tool,
  type ToolCall,
  type ToolDefinition,
} from "./entries/library/repair-tool-call.ts";
export type {
  DecidedOutcome,
  GivenCall,
  GivenReply,
  RepairSession,
  RequestOptions,
  SessionCallDecision,
  SessionOptions,
  SessionReplyDecision,
} from "./entries/library/types.ts";
export {
  repairToolCallStream,
  type StreamChunk,
  type StreamedCall,
  type StreamOptions,
  type StreamTool,
} from "./hosts/dsh/repair-stream.ts";
export type { Config, Mode, Profile } from "./state/config/settings.ts";
