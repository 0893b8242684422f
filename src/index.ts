export type { Config, Mode, Profile } from "./config/settings.ts";
export type { JsonSchema, Outcome, Problem, Repair, RuleName, Status } from "./engine/types.ts";
export type { StreamChunk, StreamedCall, StreamTool } from "./hosts/dsh/codec.ts";
export { repairToolCallStream, type StreamOptions } from "./hosts/dsh/repair-stream.ts";
export {
  type RepairedReply,
  type Reply,
  repairReply,
  repairToolCall,
  type Tool,
  type ToolCall,
} from "./repair-tool-call.ts";
