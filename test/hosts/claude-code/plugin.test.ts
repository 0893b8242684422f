import { expect, test } from "vitest";
import { register } from "../../../src/hosts/claude-code/plugin.ts";
import { createSandbox } from "../../support/sandbox.ts";

const tool = (index) => ({ kind: "tool", index, id: `call${index}`, name: "Read" });
const input = (index, json) => ({ kind: "input", index, json });
const [ENGINE, STOP] = [{ kind: "engine" }, { kind: "stop" }];

/** Streams that a gateway can send and the scripted model does not. The engine is the real binary. */
async function play(chunks, failure) {
  const sandbox = createSandbox();
  const claude = {
    session: { id: async () => "s" },
    process: { run: ([, ...args], { stdin }) => sandbox.cli(args, { input: stdin }) },
  };
  const hooks = [];
  register((_event, hook) => hooks.push(hook));
  const out = [];
  try {
    const next = async function* () {
      yield* chunks;
      if (failure) throw failure;
    };
    for await (const chunk of hooks[0](claude, { model: "m" }, next)) out.push(chunk);
  } catch (error) {
    out.push(error);
  }
  return out;
}

test("interleaved calls are each judged whole", async () => {
  const valid = [input(2, '{"file_path":'), input(2, '"b"}')];
  const chunks = [tool(1), input(1, '{"path":'), ENGINE, tool(2), valid[0], input(1, '"a"}'), valid[1], ENGINE, STOP];
  expect(await play(chunks)).toEqual([tool(1), input(1, '{"file_path":"a"}'), ENGINE, tool(2), ...valid, ENGINE, STOP]);
});

test("a stream that fails loses no chunk and keeps its error", async () => {
  const [chunks, failure] = [[tool(1), input(1, '{"path":')], new Error("reset")];
  expect(await play(chunks, failure)).toEqual([...chunks, failure]);
});
