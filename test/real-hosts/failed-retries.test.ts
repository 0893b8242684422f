// A host behind the proxy must get over the failure of our retry, as it gets over that of its own request.
import { expect, test } from "vitest";
import { lasting } from "../entries/proxy/support.ts";
import { listFiles } from "../support/sandbox.ts";
import { createHostSandbox, DIALECTS, runClaudeCode, runCodex, runQwen } from "./support/hosts.ts";

/** The errors outlast the proxy's own back-off, so that they reach the host. */
const FAILURES = {
  busy: lasting({
    status: 429,
    body: { error: { type: "rate_limit_error", code: 429, message: "Too many requests" } },
  }),
  failed: lasting({ status: 500, body: { error: { type: "server_error", code: 500, message: "out of memory" } } }),
  broken: [{ text: "Half a", drop: true }],
};

test.each([
  { name: "claude-code", run: runClaudeCode },
  { name: "qwen", run: runQwen },
  { name: "codex", run: runCodex },
])(
  "$name finishes its task after a stopped call and a 429, a 500 or a broken stream, and after a runaway",
  async ({ name, run }) => {
    const { bash, shell } = DIALECTS[name];
    const touch = (id) => ({ id, name: bash, arguments: JSON.stringify(shell(`touch ${id}.txt`)) });
    const cut = (id) => ({ ...touch(`cut_${id}`), arguments: touch("cut").arguments.slice(0, -3) });
    // Hosts treat an error differently once text has come, so each failure follows a reply with text and one without.
    const steps = Object.entries(FAILURES).flatMap(([kind, failure]) => [
      { id: `${kind}_after_text`, before: [{ text: "Working.", calls: [cut(`${kind}_1`)] }, ...failure] },
      { id: kind, before: [{ calls: [cut(`${kind}_2`)] }, ...failure] },
    ]);
    for (const field of ["text", "reasoning"])
      steps.push({ id: field, before: [{ [field]: "Let me check that again. ".repeat(1000), pieceSize: 500 }] });
    const turns = steps.flatMap(({ id, before }) => [...before, [touch(id)]]);

    const sandbox = createHostSandbox();
    const { requests } = await run(sandbox, { turns, servers: {}, proxy: [] });
    const made = listFiles(sandbox.workspace).filter((file) => file.endsWith(".txt"));
    expect(made.sort()).toEqual(steps.map(({ id }) => `${id}.txt`).sort());
    expect(requests).toHaveLength(turns.length + 1);
  },
);
