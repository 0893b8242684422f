import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { requestLine } from "../../src/entries/jsonl/resident-engine.ts";
import { RECORD, RECORD_SCHEMA } from "../support/logs.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";
import { against, printTable } from "./markdown.ts";

const CALLS = 100_000;
const CALLS_PER_ROW = 20_000;
const CALLS_PER_SESSION = 100;
/** Memory counts as flat if it ends no higher than this many times the first row's. */
const FLAT = 1.2;

/** Of ten calls, one is repaired and one blocked. */
function sample(index) {
  const label = `call ${index}`;
  if (index % 10 === 0) return [{ label, tags: "a" }, "rewritten"];
  if (index % 10 === 5) return [{ label, limit: "2k" }, "blocked"];
  return [{ label, limit: index, tags: ["a", "b"] }, "passed"];
}

function residentMegabytes(processId) {
  return (Number(Bun.spawnSync(["ps", "-o", "rss=", "-p", String(processId)]).stdout) * 1024) / 1e6;
}

export async function benchmark() {
  const engine = spawn(BINARY, ["repair"], { env: createSandbox().env, stdio: ["pipe", "pipe", "inherit"] });
  const answers = createInterface({ input: engine.stdout })[Symbol.asyncIterator]();
  const common = { host: "dsh", model: "deepseek-v4", tool: RECORD, tools: [{ name: RECORD, schema: RECORD_SCHEMA }] };
  async function ask(request) {
    engine.stdin.write(requestLine(request));
    return JSON.parse((await answers.next()).value ?? "{}");
  }
  const rows = [];
  let firstMegabytes;
  try {
    for (let done = 0; done < CALLS; ) {
      const start = performance.now();
      for (const end = done + CALLS_PER_ROW; done < end; done++) {
        const [input, action] = sample(done);
        const session = `session-${Math.floor(done / CALLS_PER_SESSION)}`;
        const callId = `call-${done}`;
        const decision = await ask({ ...common, session, callId, replyId: callId, arguments: JSON.stringify(input) });
        if (decision.action !== action) throw new Error(`call ${done} was ${decision.action}, not ${action}`);
        if (decision.ticket)
          await ask({ host: "dsh", session, ticket: decision.ticket, result: callId, failed: false });
      }
      const perCall = (performance.now() - start) / CALLS_PER_ROW;
      const megabytes = residentMegabytes(engine.pid);
      firstMegabytes ??= megabytes;
      const target = done === CALLS ? against(megabytes / firstMegabytes, FLAT, "times the first row") : "";
      rows.push([done.toLocaleString("en"), perCall.toFixed(2), megabytes.toFixed(0), target]);
    }
  } finally {
    engine.stdin.end();
  }
  printTable(["after calls", "ms a call", "resident MB", "target"], rows);
}
