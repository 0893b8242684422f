// A small agent for each way in. Each plays the same scripted replies, and tells what ran and what the model was told.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";
import { repairToolCallStream } from "../../src/index.ts";
import { APIS, SCHEMA, startConversation, startProxy } from "../entries/proxy/support.ts";
import { conversation } from "../real-hosts/support/conversation.ts";
import { claudeRecords, createSession } from "../support/logs.ts";
import { BINARY, createSandbox } from "../support/sandbox.ts";

export const MODEL = "qwen3-coder";
/** Stands among the replies where our process is replaced by a new one. */
export const RESTART = "restart";

const KINDS = {
  third: /same call again/,
  blocked: /did not run\./,
  failed: / failed\./,
  asked: /written as text/,
  nudged: /approves nothing/,
  loop: /times in a row/,
};

/** What kind of note a text holds, but for those that only teach. */
export const kindOf = (text) => Object.keys(KINDS).find((kind) => KINDS[kind].test(text ?? "")) ?? "";

/** The tool fails where its arguments say so, unless the reply names a result. */
function resultOf(call, { result = call.includes("fail") ? "Error: no" : "ok" }) {
  return { text: result, failed: result.startsWith("Error") };
}

/** One `tool-repair repair`, as a plugin keeps it. */
export function startEngine(box, context) {
  const child = spawn(BINARY, ["repair"], { env: box.env });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  onTestFinished(() => child.kill());
  return async (line) => {
    child.stdin.write(`${JSON.stringify({ host: "pi", session: "s", defaultMode: "assist", ...context, ...line })}\n`);
    return JSON.parse((await answers.next()).value);
  };
}

async function playPlugin(replies) {
  const box = createSandbox();
  const context = { model: MODEL, tools: [{ name: "record", schema: SCHEMA }] };
  const [ran, told, history] = [[], [], ["go"]];
  let ask = startEngine(box, context);
  for (const [at, reply] of replies.entries()) {
    if (reply === RESTART) {
      ask = startEngine(box, context);
      continue;
    }
    const replyId = String(at);
    const whole = reply.calls ? { calls: [] } : await ask({ replyId, content: reply.text, history });
    if (whole.action === "passed") break;
    const notes = [whole.note];
    const finish = async ({ action, note, ticket, arguments: text }) => {
      if (action === "blocked") return notes.push(note);
      ran.push(text);
      const { text: result, failed } = resultOf(text, reply);
      history.push(result);
      notes.push((await ask({ ticket, result, failed })).note);
    };
    for (const decision of whole.calls) await finish(decision);
    for (const text of reply.calls ?? [])
      await finish(await ask({ replyId, callId: `c${at}`, tool: "record", arguments: text }));
    told.push(kindOf(notes.join()));
  }
  return { ran, told, box };
}

async function playHooks(replies) {
  const box = createSandbox();
  const tool = "mcp__demo__record";
  const session = createSession(box.root, "claude-code", { tools: { [tool]: SCHEMA } });
  const env = { CLAUDECODE: "1", CLAUDE_PROJECT_DIR: box.workspace };
  const hook = async (payload, source = "") => {
    const input = JSON.stringify({ ...payload, model: MODEL }).replace(/"SOURCE"/g, () => source.shift());
    return (await box.cli(["check", "--default-mode", "assist"], { input, env })).stdout;
  };
  const [ran, told] = [[], []];
  for (const reply of replies.filter((each) => each !== RESTART)) {
    if (!reply.calls) {
      session.append(claudeRecords.reply(reply.text));
      const { tool_name: _name, tool_input: _input, ...common } = session.before(tool, {});
      const said = await hook({
        ...common,
        hook_event_name: "Stop",
        last_assistant_message: reply.text.replaceAll("record", tool),
      });
      if (!said.includes('"block"')) break;
      told.push(kindOf(said));
      continue;
    }
    const batch = [];
    for (const text of reply.calls) {
      const before = session.before(tool, "SOURCE");
      const denial = JSON.parse((await hook(before, [text])) || "{}").hookSpecificOutput?.permissionDecisionReason;
      if (!denial) ran.push(text);
      batch.push({ ...before, tool_response: denial ?? resultOf(text, reply).text });
    }
    const results = batch.map(({ tool_response: text }) => text);
    session.append({ type: "user", message: { content: results.join("\n").replaceAll("=record", `=${tool}`) } });
    told.push(kindOf(`${results} ${await hook(session.batch(...batch), [...reply.calls])}`));
  }
  return { ran, told, box };
}

const playProxy = (api) => async (replies) => {
  const box = createSandbox();
  const script = replies.filter((reply) => reply !== RESTART);
  const turns = script.map(({ calls, text }, at) =>
    calls ? calls.map((each, index) => ({ id: `c${at}_${index}`, name: "record", arguments: each })) : { text },
  );
  const talk = await startConversation(api, turns, { sandbox: box, flags: ["--host", "codex"] });
  const ran = [];
  for (let reply = await talk.ask(); reply.calls.length > 0; reply = await talk.ask()) {
    const sent = script[talk.requests.length - 1];
    ran.push(...reply.calls.map(({ text }) => text));
    const { text, failed } = resultOf(reply.calls[0].text, sent);
    talk.answer(reply, text, failed);
    if (replies[replies.indexOf(sent) + 1] === RESTART)
      talk.proxy = await startProxy(talk.upstream, ["--host", "codex"], { sandbox: box });
  }
  return { ran, told: talk.requests.slice(1).map((request) => kindOf(conversation([request]).lastReply)), box };
};

async function playStream(replies) {
  const [ran, told] = [[], []];
  const options = { tools: [{ name: "record", parameters: SCHEMA }], model: MODEL, sessionId: crypto.randomUUID() };
  for (const { calls } of replies.filter((reply) => reply !== RESTART)) {
    const notes = [];
    const onOutcome = ({ status, message }, call) =>
      status === "rejected" ? notes.push(message) : ran.push(call.arguments);
    const blocks = calls.map((text, index) => ({
      type: "block-end",
      index,
      block: { type: "tool-call", id: `c${index}`, name: "record", arguments: text },
    }));
    await Array.fromAsync(
      repairToolCallStream(ReadableStream.from(blocks), { ...options, config: { mode: "assist" }, onOutcome }),
    );
    told.push(kindOf(notes.join()));
  }
  return { ran, told };
}

/** Each entry, with what it is able to do beyond deciding about a call. */
export const ENTRIES = [
  { name: "a plugin", play: playPlugin, abilities: ["results", "asks", "recovers"] },
  { name: "Claude Code's hooks", play: playHooks, abilities: ["results", "asks"] },
  ...Object.keys(APIS).map((api) => ({
    name: `the proxy, in ${api}`,
    play: playProxy(api),
    abilities: ["results", "asks", "recovers"],
  })),
  { name: "the library's stream", play: playStream, abilities: [] },
];
