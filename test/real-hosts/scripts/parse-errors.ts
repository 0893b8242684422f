// A task goes on after each kind of error with which a server reports that it could not parse the model's call.
import { expect, test } from "vitest";
import { heardIn } from "../support/conversation.ts";
import { call } from "../support/faults.ts";
import { NOTES } from "../support/notes.ts";
import { errorsWithCall, errorsWithoutCall, OLLAMA_V1 } from "../support/parse-errors.ts";

/** Each host whose plugin can go on after such an error, and two behind the proxy. */
const ROUTES = [
  "DSH plugin DeepSeek adapter",
  "pi plugin",
  "OpenCode plugin chat",
  "Hermes plugin",
  "Qwen Code proxy",
  "Codex proxy",
];

parseErrors.appliesTo = ({ title }) => ROUTES.includes(title);

export function parseErrors({ dialect, host, title }, scene) {
  const { "groq-event": groqEvent, ...withCall } = errorsWithCall(dialect.mcp);
  const withoutCall = errorsWithoutCall(dialect.mcp);
  // Of an error within a stream, pi keeps only the message.
  (host === "pi" ? withoutCall : withCall)["groq-event"] = groqEvent;
  if (!/Claude Code|Codex|Anthropic/.test(title)) withoutCall["ollama-v1"] = OLLAMA_V1;
  // Once text has come, Hermes keeps an error from its plugins.
  for (const errors of host === "hermes" ? [withCall, withoutCall] : [])
    for (const label of Object.keys(errors)) if (errors[label].text) delete errors[label];
  const labels = [...Object.keys(withCall), ...Object.keys(withoutCall)];
  const toldAfter = [];

  function* turns() {
    for (const [label, error] of Object.entries({ ...withCall, ...withoutCall })) {
      if (NOTES.parseError.test(heardIn(yield error))) toldAfter.push(label);
      if (label in withoutCall) yield [call(`after_${label}`, dialect.mcp, { label })];
    }
  }

  test("each call runs once, and no unfinished one does", () => {
    expect(scene.run.mcpCalls.map(({ label }) => label)).toEqual(labels);
  });

  test("the model is told only if the error holds no call that can be repaired", () => {
    expect(toldAfter).toEqual(Object.keys(withoutCall));
  });

  test("each error is recorded", () => {
    const actions = scene.run.records.filter(({ rules }) => rules.includes("parse-error")).map(({ action }) => action);
    expect(actions).toEqual(labels.map((label) => (label in withCall ? "rewritten" : "blocked")));
  });

  return { turns };
}
