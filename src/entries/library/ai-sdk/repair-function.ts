import type { ToolCallRepairFunction, ToolSet } from "ai";
import { unreadableSchema } from "../../../engine/schema/validators.ts";
import { readSchema } from "../../../state/schemas/tool-lists.ts";
import { unlessRejected } from "../../../util/values.ts";
import { memorySession, reportCall, turnOf } from "../memory-session.ts";
import type { AdapterOptions } from "../types.ts";

/**
 * For the SDK's option of this name, which it calls when a call's name or input has failed. Where there is no safe
 * repair, the SDK's own error stands. The SDK does not say which model it is, so give `model`.
 */
export function repairToolCall<Tools extends ToolSet = ToolSet>(
  options: AdapterOptions = {},
): ToolCallRepairFunction<Tools> {
  const base = turnOf(options);
  // The SDK refuses whatever we leave, and hands on no note.
  const delivery = { ...base.delivery, canBlock: () => false };
  return async ({ toolCall, tools: toolSet, inputSchema }) => {
    const { toolCallId: id, toolName: tool, input, providerExecuted } = toolCall;
    if (providerExecuted) return null;
    const tools = await Promise.all(
      Object.keys(toolSet).map(async (name) => {
        const schema = readSchema(await unlessRejected(async () => inputSchema({ toolName: name })));
        return { name, schema: schema ?? unreadableSchema("the SDK could not give its JSON Schema") };
      }),
    );
    const decision = await memorySession().beforeCall(
      { tool, arguments: input },
      { ...base, delivery, tools: { ...base.tools, offered: tools } },
    );
    reportCall(options, id, decision);
    return decision.action === "rewritten" ? { ...toolCall, toolName: decision.tool, input: decision.arguments } : null;
  };
}
