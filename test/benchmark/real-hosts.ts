import { call, oneATurn } from "../real-hosts/support/faults.ts";
import { createHostSandbox } from "../real-hosts/support/launch.ts";
import { guardedSandbox, PLUGIN_ROUTES } from "../real-hosts/support/routes.ts";
import { against, printTable } from "./markdown.ts";
import { alternate, median, runOnce, withQuartiles } from "./measure.ts";
import { floor } from "./programs.ts";

const HOSTS = [
  ["Claude Code", "claude-code", 2.5],
  ["DSH", "dsh", 0.5],
  ["OpenCode", "opencode", 0.5],
];
/** A host's own time can differ from run to run by more than we add to it. */
const PAIRS = 15;
const CALLS = 35;
/** Before each reply, so that the work of one call does not run into the next. */
const PAUSE_MS = 100;
/** A host loads code during its first calls. */
const WARM_UP_CALLS = 3;
const FLOOR_STARTS = 31;

/** Over the calls of one run, the median milliseconds from the end of the model's reply to the host's next request. */
async function medianDelay(route, isInstalled) {
  const sandbox = isInstalled ? await guardedSandbox(route) : createHostSandbox();
  const calls = Array.from({ length: CALLS }, (_, index) =>
    call(`call_${index}`, route.dialect.mcp, { label: `build ${index}`, limit: 3, tags: ["a", "b"] }),
  );
  // Given a sandbox without `install`, a plugin's route is the bare host.
  const { requests, mcpCalls } = await route.play(sandbox, { turns: oneATurn(calls), replyDelayMs: PAUSE_MS });
  const checked = new Set(sandbox.telemetry().map(({ callId }) => callId)).size;
  if (mcpCalls.length !== CALLS || checked !== (isInstalled ? CALLS : 0))
    throw new Error(`${route.title}: of ${CALLS} calls, ${mcpCalls.length} ran and ${checked} were checked`);
  return median(calls.map((_, at) => requests[at + 1].receivedAt - requests[at].answeredAt).slice(WARM_UP_CALLS));
}

/** Each start follows the same pause as a call does, which leaves the processor's caches as cold. */
async function floorMilliseconds() {
  const times = [];
  for (let start = 0; start < FLOOR_STARTS; start++) {
    await Bun.sleep(PAUSE_MS);
    times.push((await runOnce(floor())).milliseconds);
  }
  return median(times);
}

export async function benchmark() {
  const rows = [];
  for (const [title, host, target] of HOSTS) {
    const route = PLUGIN_ROUTES.find((each) => each.host === host);
    const pairs = await alternate(
      PAIRS,
      () => medianDelay(route, false),
      () => medianDelay(route, true),
    );
    const bare = median(pairs.map(([bareDelay]) => bareDelay));
    const added = pairs.map(([bareDelay, installedDelay]) => installedDelay - bareDelay);
    const unit = await floorMilliseconds();
    const floors = added.map((milliseconds) => milliseconds / unit);
    const figures = [bare, median(added), unit].map((figure) => figure.toFixed(1));
    rows.push([title, ...figures, withQuartiles(floors), against(median(floors), target)]);
  }
  printTable(["valid call on", "bare, ms", "added, ms", "floor, ms", "added, floors (quartiles)", "target"], rows);
}
