import { join } from "node:path";
import { createSandbox, toLines, write } from "../support/sandbox.ts";

export const HOSTILE_NAMES = [
  '</script><img src=x onerror="window.hacked=1">',
  '=HYPERLINK("x"),1',
  "\u001b[2J\u009b31m\nforged\u202e",
  "<!--<script>",
  "__proto__",
];

export const recordOf = (fields) => ({
  v: 1,
  time: "2026-03-01T10:00:00.000Z",
  host: "claude-code",
  session: "s",
  callId: null,
  model: "glm-5",
  tool: "Read",
  status: "valid",
  action: "passed",
  rules: [],
  paths: [],
  ...fields,
});

export function eventOf(fields) {
  const { v, time, host, session, model } = recordOf({});
  return { v, time, host, session, model, ...fields };
}

export const FAULT = { status: "repaired", action: "blocked", rules: ["optional-null"], paths: ["/limit"] };

/** A sandbox whose telemetry holds these records and events, with `report` to get a command's JSON. */
export function sandboxWith(records = [], events = []) {
  const sandbox = createSandbox();
  const log = join(sandbox.state, "telemetry/calls.jsonl");
  if (records.length > 0) write(log, toLines(records.map(recordOf)));
  if (events.length > 0) write(join(log, "../events.jsonl"), toLines(events.map(eventOf)));
  return { ...sandbox, log, report: async (...args) => JSON.parse((await sandbox.cli([...args, "--json"])).stdout) };
}

/** What a command prints when its stdout and stderr are a terminal. */
export async function onTerminal(command, env) {
  const chunks = [];
  const closed = Promise.withResolvers();
  const terminal = { data: (_, bytes) => chunks.push(Buffer.from(bytes)), exit: closed.resolve };
  const child = Bun.spawn(command, { env, terminal });
  await Promise.all([child.exited, closed.promise]);
  child.terminal.close();
  return Buffer.concat(chunks).toString();
}

export const SCHEMA = {
  type: "object",
  properties: { label: { type: "string" }, limit: { type: "integer" } },
  required: ["label"],
};

/** A Claude Code transcript. A call is `{input, name?, id?, result?, isError?}`; a `null` result never came. */
export function transcript(calls, { sessionId = "s", model = "glm-5", schemas = { tag: SCHEMA } } = {}) {
  const tools = Object.entries(schemas).map(([name, input_schema]) => ({ name, input_schema }));
  const timestamp = "2026-03-01T10:00:00.000Z";
  const message = (type, block) => ({ type, sessionId, timestamp, message: { model, content: [block] } });
  return toLines([
    { type: "api-request-shape", sessionId, shape: { tools } },
    ...calls.flatMap(({ input, name = "tag", id, result = "ok", isError = false }, index) => [
      message("assistant", { type: "tool_use", id: id ?? `c${index}`, name, input }),
      ...(result === null
        ? []
        : [
            message("user", {
              type: "tool_result",
              tool_use_id: id ?? `c${index}`,
              content: result,
              is_error: isError,
            }),
          ]),
    ]),
  ]);
}

/** A DSH session log, a frame a line. A call is `{logged, streamed?, id?}`, in raw text. */
export function sessionLog(calls, { provider = "gateway", model = "v4", ...header } = {}) {
  const tools = [{ name: "tag", parameters: SCHEMA }];
  const events = [
    { type: "request/header", data: { header: { config: { provider, model }, tools } } },
    ...calls.flatMap(({ logged, streamed = logged, id }, index) => {
      const callId = id ?? `c${index}`;
      const chunk = { type: "tool-call-delta", index: 0, id: callId, argumentsDelta: streamed.slice(0, 2) };
      const content = [{ type: "tool-result", content: [{ type: "text", text: "ok" }] }];
      return [
        { type: "assistant/chunk", data: { chunk } },
        { type: "tool-call-chunks", data: { index: 0, id: callId, args: [streamed.slice(2, 4), streamed.slice(4)] } },
        { type: "tool/call", data: { callId, name: "tag", arguments: logged } },
        { type: "tool/result", data: { message: { source: { callId }, content } } },
      ];
    }),
  ];
  const time = Date.parse("2026-03-02T10:00:00Z");
  const lines = [
    { type: "session", id: "d", createdAt: time, ...header },
    ...events.map((event, seq) => ({ ...event, seq, time })),
  ];
  return Buffer.concat(lines.map((line) => Bun.zstdCompressSync(toLines([line]))));
}
