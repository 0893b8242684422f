// Plays each probe's cases to a model, once for each wording.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { errorIn, replyIn } from "../../src/eval/model-server.ts";
import { read, write } from "../support/sandbox.ts";
import { OPENING, TOOLS } from "./probes.ts";
import { FOLDER } from "./server.ts";

/** Replies are kept on disk, so that a second run sends only the words that have changed. */
async function replyTo(url, messages) {
  const body = JSON.stringify({ messages: [...OPENING, ...messages], tools: TOOLS, max_tokens: 64 });
  const path = join(FOLDER, "replies", Bun.hash(body).toString(36));
  if (!existsSync(path)) {
    const response = await fetch(`${url}/v1/chat/completions`, { method: "POST", body, timeout: false });
    write(path, { status: response.status, text: await response.text() });
  }
  const response = JSON.parse(read(path));
  // A call that the server cannot parse is no call.
  return withBareCall(replyIn(response) ?? { text: errorIn(response), calls: [] });
}

/** After any prose this model tends to drop its call's tags, whatever it was told. The words are judged by the call. */
function withBareCall(reply) {
  const [written, tool, input] = /\{\s*"name": "(\w+)",\s*"arguments": (\{.*?\})\s*\}/s.exec(reply.text) ?? [];
  if (reply.calls.length > 0 || !written) return reply;
  return { text: reply.text.replace(written, ""), calls: [{ tool, arguments: input }] };
}

/** Gives the replies to each wording by its label, each with `isGood`. */
export async function measure(url, { cases, others }) {
  const wordings = Object.entries({ ours: ({ ours }) => ours, ...others });
  const replies = Object.fromEntries(wordings.map(([label]) => [label, []]));
  for (const [at, probe] of (await Promise.all(cases())).entries()) {
    if (!probe.ours) throw new Error(`tool-repair says nothing in case ${at + 1}, so there is nothing to measure`);
    for (const [label, words] of wordings) {
      const reply = await replyTo(url, probe.after(typeof words === "string" ? words : words(probe)));
      replies[label].push({ ...reply, isGood: Boolean(probe.isGood(reply)) });
    }
  }
  return replies;
}
