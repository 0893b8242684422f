import { dig, listOf, textOf } from "../../util/values.ts";

/** What the log shows of one response's stream. It holds a call's text as sent, before any adapter or plugin changed it. */
export class LoggedStream {
  /** DSH's word for why the response ended. */
  finish: unknown;
  private readonly calls = new Map<unknown, { id: unknown; text: string }>();

  /** Takes a chunk, or a run of deltas that the log has packed into one record. */
  add(type: unknown, chunk: unknown): void {
    const index = dig(chunk, "index");
    switch (type) {
      case "block-start":
        // A request that is tried again streams its blocks again.
        this.calls.delete(index);
        break;
      case "tool-call-delta":
        this.extend(index, dig(chunk, "id"), textOf(dig(chunk, "argumentsDelta")) ?? "");
        break;
      case "tool-call-chunks":
        this.extend(index, dig(chunk, "id"), listOf(dig(chunk, "args")).map(textOf).join(""));
        break;
      case "block-end":
        // The call runs under this id, which a plugin may have changed.
        if (this.calls.has(index)) this.extend(index, dig(chunk, "block", "id"), "");
        break;
      case "finish":
        this.finish = dig(chunk, "reason", "kind");
    }
  }

  /** The text of the first call with this id that has not been taken yet. */
  take(id: string | undefined): string | undefined {
    const [index, call] = [...this.calls].find(([, each]) => each.id === id) ?? [];
    this.calls.delete(index);
    return call?.text;
  }

  private extend(index: unknown, id: unknown, piece: string): void {
    const before = this.calls.get(index);
    this.calls.set(index, { id: textOf(id) ?? before?.id, text: (before?.text ?? "") + piece });
  }
}
