// OpenAI Responses. Each item is repeated whole when it is done, and again in the last event, and clients differ in
// which of the three they read. So a change is made in all of them.
import { isRecord, textOf } from "../../util/values.ts";
import { withResponseInfo } from "../format.ts";
import type { EventData } from "../json.ts";
import { addedBy, type CallPart, type Changes, type Codec, type Part } from "../parts.ts";
import { callEvents, callItem, ResponseItems } from "./items.ts";
import type { ResponsesTools } from "./tools.ts";

const TEXT_DELTAS = new Map<unknown, "text" | "reasoning">([
  ["response.output_text.delta", "text"],
  ["response.reasoning_text.delta", "reasoning"],
  ["response.reasoning_summary_text.delta", "reasoning"],
]);

/** `stoppedTool` is the name under which a blocked call goes on. */
export function responsesBodyCodec(tools: ResponsesTools, stoppedTool?: string): Codec<EventData> {
  const items = new ResponseItems(tools, stoppedTool);
  return withResponseInfo({
    read: (response) => (response.status === "failed" ? [] : items.readResponse(response, response.status)),
    write: (response, parts, changes) => [items.writeResponse(response, changes(), addedBy(parts))],
  });
}

export function responsesStreamCodec(tools: ResponsesTools, stoppedTool?: string): Codec<EventData> {
  const items = new ResponseItems(tools, stoppedTool);

  /** The first piece opens the changed call, and the rest of it follows where the provider's own was done. */
  function rewritten({ key, first, tool }: CallPart, { calls }: Changes): EventData[] | undefined {
    const call = calls.get(key);
    return call && items.eventsOf(key, call).slice(first ? 0 : 1, tool === undefined ? 1 : undefined);
  }

  /** Closes an unchanged call that only the last event completes. Codex would otherwise run just the changed ones. */
  function closing({ key, first, id = "", tool, arguments: text }: CallPart): EventData[] {
    return tool === undefined ? [] : items.eventsOf(key, { id, tool, arguments: text }).slice(first ? 0 : -1);
  }

  function writeEnd(data: EventData, parts: readonly Part[], changes: Changes): EventData[] {
    const added = addedBy(parts);
    const response = items.writeResponse(data.response as EventData, changes, added);
    const calls = [
      ...parts.flatMap((part) => (part.kind === "call" ? (rewritten(part, changes) ?? closing(part)) : [])),
      ...added.flatMap((call, at) => callEvents(callItem({}, call, tools), items.keys.count + at)),
    ];
    const type = response.status === "completed" ? "response.completed" : data.type;
    const { sequence_number: first } = data;
    return [...calls, { ...data, type, response }].map((event, at) => ({
      ...event,
      sequence_number: typeof first === "number" ? first + at : undefined,
    }));
  }

  function writeText(data: EventData, [part]: readonly Part[], { texts }: Changes): EventData[] {
    const key = items.textKeyOf(data);
    const text = texts.get(key);
    if (text === undefined) return [data];
    if (data.type === "response.output_text.done") return [{ ...data, text }];
    if (data.type === "response.content_part.done") return [{ ...data, part: { ...(data.part as object), text } }];
    if (part?.kind !== "text" || part.text === data.delta) return [data];
    return part.text === "" ? [] : [{ ...data, delta: part.text }];
  }

  return withResponseInfo({
    needsEnd: true,
    // OpenAI sends these itself. A `response.in_progress` would make its client forget the items so far.
    keepAlive: () => ({ type: "keepalive" }),
    read(data) {
      const { type, delta, response } = data;
      const kind = TEXT_DELTAS.get(type);
      if (kind) return items.readDelta(kind, data, textOf(delta) ?? "");
      if (type === "response.output_item.added") return items.readItemEvent(data, "added");
      if (type === "response.output_item.done") return items.readItemEvent(data, "done");
      if (type === "response.function_call_arguments.delta" || type === "response.function_call_arguments.done")
        return items.readArguments(data);
      if (type === "response.failed" || type === "error") return [{ kind: "abandon" }];
      if ((type !== "response.completed" && type !== "response.incomplete") || !isRecord(response)) return [];
      return [...items.readResponse(response, response.status ?? type.replace("response.", "")), { kind: "end" }];
    },
    write(data, parts, changesOf) {
      const changes = changesOf();
      const [part] = parts;
      if (parts.some(({ kind }) => kind === "end")) return writeEnd(data, parts, changes);
      if (part?.kind === "call")
        return (
          rewritten(part, changes)?.map((event) => ({ ...event, sequence_number: data.sequence_number })) ?? [data]
        );
      if (data.type !== "response.output_item.done") return writeText(data, parts, changes);
      const item = items.writeDoneItem(data, changes);
      return [item === data.item ? data : { ...data, item }];
    },
  });
}
