import { type ByteSource, onBytes, relayEvents } from "./byte-stream.ts";
import type { Assembly } from "./format.ts";
import { HeldReply } from "./held-reply.ts";
import { type EventData, parseData, repairJsonBody } from "./json.ts";
import { type Codec, type Part, type RelayCallbacks, reportError, type Served } from "./parts.ts";
import { MAX_HELD_BYTES, Relay } from "./relay.ts";
import type { ReplyReading } from "./request.ts";

/** One upstream reply on its way through the stream layer. */
export class Attempt extends HeldReply {
  /** The provider has reported an error within it, or its connection broke. */
  hasFailed = false;
  /** Its stream has said that no more follows. */
  hasEnded = false;
  readonly assembly: Assembly;
  private body: EventData | undefined;
  private codec: Codec<EventData> | undefined;
  private relay: Relay<Uint8Array> | undefined;
  private hasFinished = false;
  private hasBegunCall = false;
  private bytes = 0;

  constructor(
    private readonly request: ReplyReading,
    callbacks: RelayCallbacks,
  ) {
    super(callbacks);
    this.assembly = request.format.replies.assemble();
  }

  /** The calls of a reply that failed were never checked, and some clients would run them all the same. */
  get losesCalls(): boolean {
    return this.isSentBack || (this.hasFailed && this.hasBegunCall);
  }

  get isWhole(): boolean {
    return (this.hasFinished || this.hasEnded) && !this.hasFailed && this.bytes <= MAX_HELD_BYTES;
  }

  get served(): Served {
    return this.codec?.served?.() ?? {};
  }

  /** The reply as the stream layer has left it. */
  get reply(): EventData {
    return this.body ?? this.assembly.whole();
  }

  get hasCall(): boolean {
    return this.parts().some(({ kind }) => kind === "call");
  }

  get text(): string {
    return this.parts()
      .map((part) => (part.kind === "text" ? part.text : ""))
      .join("");
  }

  keepAlive(): EventData | undefined {
    return this.codec?.keepAlive?.();
  }

  /** Gives the body to send on, which is the same text if nothing changes. */
  async readBody(text: string): Promise<string> {
    const repaired = await repairJsonBody(text, this.watched(false), this.holding());
    this.body = parseData(repaired);
    this.announce();
    return repaired;
  }

  /** Gives the events that the stream layer lets go, a batch at a time. */
  async *readStream(source: ByteSource): AsyncGenerator<Uint8Array[]> {
    const { framing } = this.request.format.replies;
    this.relay = new Relay(onBytes(this.watched(true), framing), this.holding());
    const read: ByteSource["read"] = () =>
      source.read().catch((error) => {
        this.hasFailed ||= !this.hasEnded;
        throw error;
      });
    for await (const batch of relayEvents({ read }, this.relay, framing)) {
      for (const event of batch) this.assemble(event);
      this.announce();
      yield batch;
    }
  }

  /** A call that nobody will run is neither checked nor recorded. */
  abandon(): void {
    this.relay?.abandon();
  }

  private parts(): Part[] {
    return this.request.codecFor(false).read(this.reply);
  }

  private assemble(event: Uint8Array): void {
    this.bytes += event.length;
    if (this.bytes > MAX_HELD_BYTES) return;
    try {
      const text = this.request.format.replies.framing.dataOf(event);
      this.hasEnded ||= text === "[DONE]";
      const data = text.startsWith("{") && parseData(text);
      if (data) this.assembly.add(data);
    } catch (error) {
      reportError(this.callbacks, "assemble", error);
    }
  }

  private watched(isStreamed: boolean): Codec<EventData> {
    const codec = this.request.codecFor(isStreamed);
    this.codec = codec;
    const read = (data: EventData): Part[] => {
      const parts = codec.read(data);
      const has = (kind: Part["kind"]): boolean => parts.some((part) => part.kind === kind);
      this.hasFailed ||= Boolean(data.error) || data.type === "error" || has("abandon");
      this.hasFinished ||= has("finish") || (!isStreamed && parts.length > 0);
      this.hasEnded ||= has("end");
      this.hasBegunCall ||= has("call");
      return parts;
    };
    return { ...codec, read };
  }
}
