// Finds out whether the server failed to parse the model's call. DSH's own adapter ignores an error within a stream,
// and both adapters keep only the message of an error response. So the end of the response is read in `fetch`, where
// nothing is changed or delayed.
import { AsyncLocalStorage } from "node:async_hooks";
import { isEmptyChunk, PARSE_ERROR_STATUSES, readParseError } from "../../engine/replies/parse-errors.ts";
import type { ParseError } from "../../engine/types.ts";
import { SERVER_SENT_EVENTS } from "../../formats/byte-stream.ts";
import { tryParse, unlessRejected } from "../../util/values.ts";

/** SGLang follows its error with `[DONE]`, and the error may follow a blank event. */
const KEPT_EVENTS = 3;

const current = new AsyncLocalStorage<ResponseWatch>();
let isFetchWrapped = false;

function wrapFetch(): void {
  const inner = globalThis.fetch;
  const outer = async (...request: Parameters<typeof fetch>): Promise<Response> => {
    const watch = current.getStore();
    const response = await inner(...request);
    return watch ? watch.read(response) : response;
  };
  globalThis.fetch = Object.assign(outer, inner);
  isFetchWrapped = true;
}

/** Watches the response to one request of DSH's. */
export class ResponseWatch {
  private errorBody: string | undefined;
  private lastEvents: Uint8Array[] = [];
  private hasClosed = false;

  /** Yields an adapter's chunks. Streams overlap, so only a `fetch` that is made on the way to a chunk is watched. */
  async *follow<Chunk>(stream: AsyncIterable<Chunk>): AsyncGenerator<Chunk> {
    if (!isFetchWrapped) wrapFetch();
    const chunks = stream[Symbol.asyncIterator]();
    yield* {
      [Symbol.asyncIterator]: () => ({
        next: () => current.run(this, () => chunks.next()),
        return: async () => (await chunks.return?.()) ?? { done: true, value: undefined },
      }),
    } satisfies AsyncIterable<Chunk>;
  }

  /** `hasText` tells whether the model had begun its output. */
  parseError(hasText: boolean): ParseError | undefined {
    if (this.errorBody !== undefined) return readParseError(this.errorBody);
    const texts = this.lastEvents.map(SERVER_SENT_EVENTS.dataOf).filter(Boolean);
    if (this.hasClosed && hasText && isEmptyChunk(tryParse(texts.at(-1) ?? ""))) return {};
    return readParseError(texts.findLast((text) => text !== "[DONE]"));
  }

  async read(response: Response): Promise<Response> {
    [this.errorBody, this.lastEvents, this.hasClosed] = [undefined, [], false];
    if (PARSE_ERROR_STATUSES.includes(response.status))
      this.errorBody = await unlessRejected(() => response.clone().text());
    if (response.status !== 200 || !response.headers.get("content-type")?.includes("event-stream")) return response;
    const splitter = SERVER_SENT_EVENTS.splitter();
    const tap = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.lastEvents = this.lastEvents.concat(splitter.push(chunk)).slice(-KEPT_EVENTS);
        controller.enqueue(chunk);
      },
      flush: () => {
        this.lastEvents.push(splitter.take());
        this.hasClosed = true;
      },
    });
    return new Response(response.body?.pipeThrough(tap), response);
  }
}
