// Lets a response of an HTTP API end as an ordinary reply, where the server has failed to parse the model's call.

import { isEmptyChunk, readParseError } from "../engine/replies/parse-errors.ts";
import type { CallWithId } from "../engine/types.ts";
import { tryParse } from "../util/values.ts";
import type { Format, HistoryEntry, RequestParts } from "./format.ts";
import { type EventData, parseData } from "./json.ts";
import type { Changes, Codec, RelayCallbacks } from "./parts.ts";
import { Relay } from "./relay.ts";

const NO_CHANGES: Changes = { calls: new Map(), dropped: new Set(), texts: new Map() };

export function hasUnparsableCall(history: readonly HistoryEntry[]): boolean {
  return history.some((entry) => entry.kind === "call" && !entry.opaque && tryParse(entry.arguments) === undefined);
}

/**
 * Adds `parseError` and `endWith` to a format's codecs. The body of an error response is read like that of a reply that
 * was not streamed.
 */
export function withParseErrors(
  codecFor: RequestParts["codecFor"],
  format: Format,
  model: string | undefined,
): RequestParts["codecFor"] {
  function replyWith(calls: CallWithId[], stoppedTool: string | undefined): EventData {
    const finish = {
      kind: "finish",
      reason: "complete",
      choice: 0,
      ...(calls.length > 0 && { added: calls }),
    } as const;
    const [reply = {}] = codecFor(false, stoppedTool).write(format.emptyReply(model), [finish], () => NO_CHANGES);
    return reply;
  }

  return (isStreamed, stoppedTool) => {
    const codec = codecFor(isStreamed, stoppedTool);
    /** Has the events before the first call. The relay holds the later ones, and drops them. */
    const sent = format.newAssembler();
    let [hasCall, isErrorReplaced] = [false, false];
    let last: EventData = {};
    let unreported: EventData | undefined;
    return {
      ...codec,
      errorEvent: () => (isErrorReplaced ? undefined : codec.errorEvent?.()),
      read(data) {
        const parts = codec.read(data);
        last = data;
        // SGLang's body is the error object itself.
        if (data === codec.errorEvent?.() || data.object === "error") unreported = data;
        hasCall ||= parts.some(({ kind }) => kind === "call");
        if (isStreamed && !hasCall && !codec.errorEvent?.()) sent.add(data);
        return parts;
      },
      parseError(hasClosed) {
        if (hasClosed) return isEmptyChunk(last) ? {} : undefined;
        // Events that are not JSON, such as `[DONE]`, are not read, and must not bring the same error up again.
        const event = unreported;
        unreported = undefined;
        return event && readParseError(event);
      },
      endWith(calls) {
        isErrorReplaced = true;
        const rest = replyWith(calls, stoppedTool);
        if (!isStreamed) return [rest];
        const closing = sent.closeBlocks(rest);
        const start = sent.whole();
        const joined = { ...format.join(start, rest, true), id: start.id, usage: start.usage ?? rest.usage };
        return [...closing, ...sent.endWith(joined)];
      },
    };
  };
}

/** Returns the ordinary reply that takes the place of an error response, or `undefined` if the error is to go on. */
export async function replyForError(
  body: string,
  codec: Codec<EventData>,
  callbacks: RelayCallbacks,
): Promise<EventData | undefined> {
  const relay = new Relay(codec, callbacks);
  const [reply] = await relay.push(parseData(body) ?? {});
  return relay.hasReplacedError ? reply : undefined;
}

/** A whole reply as the events of a stream, for a client that asked for one. */
export function asEventStream(reply: EventData, format: Format): Blob {
  const assembler = format.newAssembler();
  const { print, ending, contentType: type } = format.framing;
  const events = [...assembler.closeBlocks(reply), ...assembler.endWith(reply)].map(print);
  return new Blob((ending ? [...events, ending] : events) as Uint8Array<ArrayBuffer>[], { type });
}
