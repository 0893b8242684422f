// The proxy before agents that people write themselves: the Python libraries, and clients on other machines.
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { send, startProxy, startUpstream } from "../entries/proxy/support.ts";
import { createSandbox, ROOT } from "../support/sandbox.ts";
import { DSML } from "./support/grammars.ts";
import { startScriptedModel } from "./support/scripted-model.ts";

const CLIENTS = [
  "agents-chat",
  "agents-responses",
  "agents-stateful",
  "langchain-chat",
  "langchain-responses",
  "ollama",
];
const COMMAND = [join(ROOT, ".venv-clients/bin/python"), join(import.meta.dirname, "support/python_clients.py")];

const call = (id, text, name = "record") => ({ id, name, arguments: text, pieceSize: 6 });
const TASK = [
  [call("repairable", '{"label":"repairable","tags":"a"}')],
  { calls: [call("beside", '{"label":"beside","tags":[]}'), call("cut", '{"label":"cu')], cutOff: true },
  [call("unknown", "{}", "launch")],
  { text: DSML.print("record", { label: "leaked", tags: [] }), pieceSize: 5 },
  { reasoning: "What now?" },
  [call("last", '{"label":"last","tags":[]}')],
  [],
];

test("each finishes a task with a repairable call, a cut-off one, an unknown tool, a leak and a stall", async () => {
  const runs = CLIENTS.flatMap((client) => [client, client]);
  const model = await startScriptedModel({ turns: runs.flatMap(() => TASK), strict: true });
  onTestFinished(model.stop);
  const { status, stdout, stderr } = await createSandbox().cli(
    ["proxy", "--upstream", model.url, "--", ...COMMAND, ...CLIENTS],
    { env: { OPENAI_API_KEY: "dummy" }, timeout: 240_000 },
  );
  expect([status, model.refusals], stderr).toEqual([0, []]);
  const ran = [{ label: "repairable", tags: ["a"] }, ...["leaked", "last"].map((label) => ({ label, tags: [] }))];
  const lines = stdout.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual(runs.map((client) => ({ client, ran, answer: "Done." })));
  expect(model.requests).toHaveLength(runs.length * TASK.length);
});

/** `npm run test:hosts` gives the tests a network of their own where it can, and only there is every address ours. */
const hasOnlyLoopback = Object.values(networkInterfaces()).every((each) => each.every(({ internal }) => internal));

test.runIf(hasOnlyLoopback)("on every address it warns, answers to any name, and still refuses web pages", async () => {
  const upstream = await startUpstream();
  const { url, stop } = await startProxy(upstream.url, ["--listen", "0.0.0.0"]);
  const statusFor = async (more) => (await send(url, { headers: { host: "proxy.example:8787", ...more } })).status;
  const pages = [{ origin: "http://page.example" }, { referer: "http://proxy.example:8787/page" }];
  expect(await Promise.all([{}, ...pages].map(statusFor))).toEqual([200, 403, 403]);
  expect((await stop()).stderr).toMatch(/^tool-repair: warning: listening on 0\.0\.0\.0\. Anyone/);
});
