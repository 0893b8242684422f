// Starting a host costs far more than a turn does, so several scripts share one start.
import { join } from "node:path";
import { afterAll, beforeAll, describe } from "vitest";
import { readLines, removeSandboxes, write } from "../../support/sandbox.ts";
import { conversation } from "./conversation.ts";
import { call } from "./faults.ts";
import { createHostSandbox, demoServer } from "./launch.ts";

const AWKWARD_HOME = `it's "my" #1 100% home`;

/**
 * Starts the route's host once, and plays the scripts one after another in the same conversation.
 *
 * A script is a function `(route, scene)` that declares its tests and returns its part of the run. It is left out
 * on a route for which its optional `appliesTo(route)` is false. A part may have:
 * - `prepare()`: runs after `install`. It may return options for the launcher, and further MCP `servers`;
 * - `turns()` and `subagent()`: generators of the model's turns. Each `yield` gives the request that follows the turn.
 *
 * `scene.sandbox` is there from `prepare` on, and `scene.run` in the tests. In `scene.run`, `requests`, `mcpCalls` and
 * `records` are only the script's own, and the conversation ends where the script does.
 *
 * Scripts share a session. So give calls ids that no other script uses, put a script that ends the task last, and
 * remember that a session explains each rule once and gives five nudges.
 */
export function playScripts(route, scripts, { model }) {
  describe(route.title, () => {
    const parts = [];
    for (const script of scripts) {
      const scene = { model, inWorkspace: (name) => join(scene.sandbox.workspace, name) };
      if (script.appliesTo?.(route) !== false)
        describe(script.name, () => void parts.push({ name: script.name, scene, ...script(route, scene) }));
    }
    beforeAll(() => playParts(route, parts, model), 900_000);
    // Each holds a copy of the binary.
    afterAll(removeSandboxes);
  });
}

async function installedSandbox(route) {
  // DSH lets tools and hooks write anywhere under /tmp. Elsewhere a write can be forbidden, and the home is read-only.
  const sandbox = createHostSandbox({ under: "/var/tmp", homeName: AWKWARD_HOME });
  if (route.via !== "proxy") write(join(sandbox.home, route.userSettings.path), route.userSettings.text);
  await route.install(sandbox);
  return sandbox;
}

async function playParts(route, parts, model) {
  const sandbox = await installedSandbox(route);
  const options = { model };
  const servers = { demo: demoServer(sandbox) };
  for (const { scene, prepare } of parts) {
    scene.sandbox = sandbox;
    const { servers: furtherServers, ...furtherOptions } = prepare?.() ?? {};
    Object.assign(servers, furtherServers);
    Object.assign(options, furtherOptions);
  }

  const playing = parts.filter(({ turns }) => turns);
  const markAt = (request) => ({
    request,
    calls: readLines(sandbox.mcpLog).length,
    records: sandbox.telemetry().length,
  });
  let subagentTurns;
  function* turns() {
    for (const [index, part] of playing.entries()) {
      const previous = playing[index - 1];
      // A valid call between two scripts closes any open question, and resets the count of retries.
      const separator = (request) => {
        previous.end = markAt(request);
        return [call(`after_${previous.name}`, route.dialect.mcp, { label: `after ${previous.name}` })];
      };
      part.start = markAt(previous && (yield separator));
      subagentTurns = part.subagent?.();
      yield* part.turns();
    }
  }
  function* subagent() {
    for (let request; ; ) request = yield subagentTurns?.next(request).value;
  }

  const run = await route.play(sandbox, {
    ...options,
    servers,
    turns: turns(),
    subagent: playing.some((part) => part.subagent) ? subagent() : undefined,
  });
  const stoppedEarly = playing.find((_part, index) => playing[index + 1] && !playing[index + 1].start);
  if (stoppedEarly) throw new Error(`The task ended during ${stoppedEarly.name}:\n${run.stderr}\n${run.stdout}`);
  for (const part of parts) part.scene.run = partOfRun(run, sandbox.telemetry(), part);
}

function partOfRun(run, records, { start, end }) {
  const first = start?.request ? run.requests.indexOf(start.request) : 0;
  const requests = run.requests.slice(first, end && run.requests.indexOf(end.request) + 1);
  return {
    ...run,
    ...conversation(requests),
    requests,
    mcpCalls: run.mcpCalls.slice(start?.calls, end?.calls),
    records: records.slice(start?.records, end?.records),
  };
}
