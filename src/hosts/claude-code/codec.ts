// Reads and changes the chunks that a Claude Code mod sees of the model's stream.
import type { CallWithId } from "../../engine/types.ts";
import { finishFor } from "../../formats/messages/codec.ts";
import type { Codec, Part } from "../../formats/parts.ts";

/** What a mod's `turn.step` yields. An `engine` chunk is opaque: a block's start or end, or a retry's marker. */
export type ModChunk = { ref?: number } & (
  | { kind: "text" | "thinking"; index: number; text: string }
  | { kind: "tool"; index: number; id: string; name: string }
  | { kind: "input"; index: number; json: string }
  | { kind: "stop"; stopReason: string | null }
  | { kind: "engine" }
);

function callChunks({ id, tool, arguments: json }: CallWithId, index: number, sent?: ModChunk): ModChunk[] {
  const isSame = sent?.kind === "tool" && sent.id === id && sent.name === tool;
  return [isSame ? sent : { ...sent, kind: "tool", index, id, name: tool }, { kind: "input", index, json }];
}

/** After a dropped connection, the retry arrives in the same step and uses the indexes again. */
export function modCodec(): Codec<ModChunk> {
  /** For each block, how many `engine` chunks had come by its latest piece. */
  const blocks = new Map<number, number>();
  let engineChunks = 0;
  let nextIndex = 0;

  function isRetry({ kind, index }: { kind: string; index: number }): boolean {
    const seenAt = blocks.get(index);
    if (seenAt === undefined || kind === "input") return false;
    // If text starts again, at least two `engine` chunks came in between: the starts of a response and of a block.
    return kind === "tool" || engineChunks - seenAt >= 2;
  }

  return {
    needsEnd: true,
    read(chunk) {
      if (chunk.kind === "engine") engineChunks++;
      if (chunk.kind === "stop") {
        blocks.clear();
        return chunk.stopReason === null ? [{ kind: "abandon" }] : [finishFor(chunk.stopReason), { kind: "end" }];
      }
      if (!("index" in chunk)) return [];
      const key = chunk.index;
      const parts: Part[] = isRetry(chunk) ? [{ kind: "abandon" }] : [];
      if (parts.length > 0) blocks.clear();
      nextIndex = Math.max(blocks.size > 0 ? nextIndex : 0, key + 1);
      blocks.set(key, engineChunks);
      if (chunk.kind === "tool") parts.push({ kind: "call", key, id: chunk.id, tool: chunk.name, arguments: "" });
      else if (chunk.kind === "input") parts.push({ kind: "call", key, arguments: chunk.json });
      else if (chunk.kind === "text") parts.push({ kind: "text", key, text: chunk.text });
      else if (chunk.kind === "thinking") parts.push({ kind: "reasoning", key, text: chunk.text });
      return parts;
    },
    write(chunk, parts, changes) {
      const part = parts.find(({ kind }) => kind !== "abandon");
      if (part?.kind === "finish" && part.added && chunk.kind === "stop")
        return [...part.added.flatMap((call) => callChunks(call, nextIndex++)), { ...chunk, stopReason: "tool_use" }];
      if (part?.kind === "call" && "index" in chunk) {
        const call = changes().calls.get(part.key);
        if (call) return part.first ? callChunks(call, chunk.index, chunk) : [];
      }
      if (!part || !("text" in part) || !("text" in chunk) || part.text === chunk.text) return [chunk];
      return part.text === "" ? [] : [{ ...chunk, text: part.text }];
    },
  };
}
