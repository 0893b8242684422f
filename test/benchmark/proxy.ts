// Alone: bun test/benchmark/proxy.ts
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { BINARY, createSandbox, removeSandboxes } from "../support/sandbox.ts";
import { against, printTable } from "./markdown.ts";
import { alternate, median } from "./measure.ts";
import { expectedFor, STREAMS } from "./proxy-upstream.ts";

const PAIRS = 200;
const CODE = 'export function greet(name) {\n  return "Hello, " + name;\n}\n';

/** An agent's request: 30 tools, and turns that each read 2 KB of code. */
function requestOf(kilobytes, { withLoop = false } = {}) {
  const properties = { label: { type: "string" }, tags: { type: "array", items: { type: "string" } } };
  const tools = Array.from({ length: 30 }, (_, at) => ({
    type: "function",
    function: {
      name: `tool_${at}`,
      description: "Does a job. ".repeat(60),
      parameters: { type: "object", properties },
    },
  }));
  const turn = (id, { tool, arguments: text }) => [
    { role: "assistant", tool_calls: [{ id, type: "function", function: { name: tool, arguments: text } }] },
    { role: "tool", tool_call_id: id, content: CODE.repeat(32) },
  ];
  const sent = (at) => ({ tool: "tool_0", arguments: `{"label":"${withLoop ? 100 : at}"}` });
  const messages = [{ role: "user", content: "go" }];
  const turns = (kilobytes * 1000 - JSON.stringify(tools).length) / JSON.stringify(turn("call_100", sent(100))).length;
  for (let at = 0; at < turns; at++) messages.push(...turn(`call_${at}`, sent(at)));
  return Buffer.from(JSON.stringify({ model: "deepseek-v4", stream: true, tools, messages }));
}

async function withServer(command, use) {
  const child = Bun.spawn(command, { env: createSandbox().env, stdout: "pipe", stderr: "ignore" });
  try {
    const { value } = await child.stdout.getReader().read();
    return await use(Buffer.from(value).toString().split("\n")[0], child.pid);
  } finally {
    child.kill();
    await child.exited;
  }
}

const withProxy = (upstream, use) => withServer([BINARY, "proxy", "--upstream", upstream], use);
const post = (url, body) => fetch(`${url}/chat/completions`, { method: "POST", body });

async function timeToFirstText(url, body) {
  const start = performance.now();
  let milliseconds;
  for await (const chunk of (await post(url, body)).body)
    if (Buffer.from(chunk).includes('"first"')) milliseconds = performance.now() - start;
  if (milliseconds === undefined) throw new Error(`${url} sent no text`);
  return milliseconds;
}

async function delayRows(upstream, proxy, history, options) {
  const rows = [];
  let target = 2;
  for (const kilobytes of [200, 2000]) {
    const body = requestOf(kilobytes, options);
    const timers = [upstream, proxy].map((url) => () => timeToFirstText(url, body));
    const pairs = await alternate(PAIRS, ...timers);
    const added = median(pairs.map(([direct, proxied]) => proxied - direct));
    const times = [median(pairs.map(([direct]) => direct)), median(pairs.map(([, proxied]) => proxied)), added];
    rows.push([`${kilobytes} KB`, history, ...times.map((time) => time.toFixed(2)), against(added, target, "ms")]);
    target *= 10;
  }
  return rows;
}

async function arrivesWhole(proxy, body, mark) {
  // Bun's `fetch` would open only 256.
  const sent = request(`${proxy}/chat/completions`, { method: "POST", headers: { "x-mark": mark } }).end(body);
  const events = await readText((await once(sent, "response"))[0]);
  const deltas = [...events.matchAll(/^data: (\{.*)/gm)].map(([, data]) => JSON.parse(data).choices[0].delta);
  const text = deltas.map(({ content }) => content).join("");
  const call = deltas.map(({ tool_calls }) => tool_calls?.[0].function.arguments).join("");
  return Bun.deepEquals({ text, call }, expectedFor(mark));
}

/** Linux keeps the peak. Elsewhere this is the size just after the streams have ended. */
function megabytesOf(pid) {
  const kilobytes =
    process.platform === "linux"
      ? /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]
      : Bun.spawnSync(["ps", "-o", "rss=", "-p", `${pid}`]).stdout.toString();
  return (Number(kilobytes) * 1024) / 1e6;
}

async function streamsRow(proxy, pid) {
  const body = requestOf(200);
  const whole = await Promise.all(Array.from({ length: STREAMS }, (_, at) => arrivesWhole(proxy, body, `s${at}`)));
  const megabytes = megabytesOf(pid);
  return [STREAMS, whole.filter((is) => !is).length, megabytes.toFixed(0), against(megabytes, 400, "MB")];
}

export async function benchmark(): Promise<void> {
  await withServer([process.execPath, join(import.meta.dirname, "proxy-upstream.ts")], async (upstream) => {
    const rows = await withProxy(upstream, async (proxy) => [
      ...(await delayRows(upstream, proxy, "unchanged")),
      ...(await delayRows(upstream, proxy, "gets notes", { withLoop: true })),
    ]);
    console.log(`Time to the first text byte, from a model that answers at once. Medians of ${PAIRS} pairs.\n`);
    printTable(["request", "history", "direct, ms", "proxy, ms", "added, ms", "target"], rows);
    console.log("Streams at once, each with a 200 KB request, a second of text and a call to repair.\n");
    printTable(["streams", "lost or mixed", "peak memory, MB", "target"], [await withProxy(upstream, streamsRow)]);
  });
}

if (import.meta.main) await benchmark().finally(removeSandboxes);
