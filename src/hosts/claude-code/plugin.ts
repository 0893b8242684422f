// Repairs calls in the model's stream, before Claude Code validates them. Blocks and notes are left to the
// command hooks of the same plugin. A mod has no Node APIs.

import {
  BINARY,
  type CallRequest,
  readCallAnswer,
  requestLine,
  TIMEOUT_MILLISECONDS,
} from "../../protocols/jsonl/messages.ts";
import { tryParse } from "../../util/values.ts";

interface Chunk {
  kind: string;
  index?: number;
  id?: string;
  name?: string;
  json?: string;
}

interface Step {
  model: string;
  agentId?: string;
}

interface Claude {
  session: { id(): Promise<string> };
  process: { run(argv: string[], options: { stdin: string; timeoutMs: number }): Promise<{ stdout: string }> };
}

type StepHook = ($: Claude, step: Step, next: (step: Step) => AsyncIterable<Chunk>) => AsyncGenerator<Chunk>;

const isInputOf = (call: Chunk, chunk: Chunk): boolean => chunk.kind === "input" && chunk.index === call.index;

function argumentsOf(call: Chunk, held: Chunk[]): string {
  return held.map((chunk) => (isInputOf(call, chunk) ? chunk.json : "")).join("");
}

async function repairedText($: Claude, step: Step, call: Chunk, text: string): Promise<string | undefined> {
  try {
    const session = await $.session.id();
    const request: CallRequest = {
      host: "claude-code",
      session,
      agent: step.agentId,
      model: step.model,
      callId: call.id,
      tool: call.name ?? "",
      arguments: text,
    };
    const { stdout } = await $.process.run([BINARY, "repair"], {
      stdin: requestLine(request),
      timeoutMs: TIMEOUT_MILLISECONDS,
    });
    const answer = readCallAnswer(stdout, request);
    return answer.action === "rewritten" ? answer.arguments : undefined;
  } catch {
    return undefined;
  }
}

/** The held chunks, with the pieces of each repaired call replaced by one. */
async function release($: Claude, step: Step, calls: Chunk[], held: Chunk[]): Promise<Chunk[]> {
  let chunks = held;
  for (const call of calls) {
    const json = await repairedText($, step, call, argumentsOf(call, held));
    if (json === undefined) continue;
    const first = held.find((chunk) => isInputOf(call, chunk));
    chunks = chunks.flatMap((chunk) => {
      if (chunk === first) return [{ kind: "input", index: call.index as number, json }];
      return isInputOf(call, chunk) ? [] : [chunk];
    });
  }
  return chunks;
}

export function register(on: (event: "turn.step", hook: StepHook) => void): void {
  on("turn.step", async function* ($, step, next) {
    const calls: Chunk[] = [];
    const held: Chunk[] = [];
    try {
      for await (const chunk of next(step)) {
        // The end of a block is opaque, and a gateway may interleave calls. So arguments count as whole once they
        // parse and something else follows, or when the response stops.
        const whole =
          chunk.kind === "stop" ||
          (chunk.kind !== "input" && calls.every((call) => tryParse(argumentsOf(call, held)) !== undefined));
        if (whole) yield* await release($, step, calls.splice(0), held.splice(0));
        if (calls.length > 0) held.push(chunk);
        else yield chunk;
        if (chunk.kind === "tool") calls.push(chunk);
      }
    } catch (error) {
      yield* held;
      throw error;
    }
    yield* await release($, step, calls, held);
  });
}
