// What DSH's bridges add to a read and to a write. The hook waits for DSH's log before a write, and not before a read.
import { join } from "node:path";
import { call, oneATurn, writing } from "../real-hosts/support/faults.ts";
import { createHostSandbox } from "../real-hosts/support/launch.ts";
import { OURS } from "../real-hosts/support/notes.ts";
import { routeNamed } from "../real-hosts/support/routes.ts";
import { read, write } from "../support/sandbox.ts";
import { against, printTable } from "./markdown.ts";
import { alternate, median } from "./measure.ts";

const BRIDGES = ["DSH bridge", "DSH Codex bridge pi-ai adapter"];
const PAIRS = 3;
const CALLS = 23;
/** A host loads code during its first calls. */
const WARM_UP_CALLS = 3;
const WRITE_TARGET_MS = 200;
/**
 * DSH writes its log on a timer of this period, which a reply's first piece starts. So the wait depends on how long the
 * reply took, and the replies here take from none of the period to all of it.
 */
const LOG_TIMER_MS = 200;

/** Over the calls of one run, the median milliseconds from the end of the model's reply to the host's next request. */
async function medianDelays(route, isInstalled) {
  // Outside the temporary folder the home is read-only to a hook, as it is for users.
  const sandbox = createHostSandbox({ under: "/var/tmp" });
  write(join(sandbox.home, route.userSettings.path), route.userSettings.text);
  if (isInstalled) await route.install(sandbox);
  const pathOf = (name) => join(sandbox.workspace, `${name}.txt`);
  const numbers = Array.from({ length: CALLS }, (_, number) => number);
  const pause = (number) => ({ pauseMs: Math.ceil(((number * 7) % CALLS) * (LOG_TIMER_MS / CALLS)) });
  const calls = [
    ...numbers.map((n) => call(`read_${n}`, "read", { file_path: write(pathOf(`old ${n}`), "text\n") }, pause(n))),
    ...numbers.map((n) => call(`write_${n}`, ...writing(route.dialect, pathOf(`new ${n}`), "text\n"), pause(n))),
    call("link", ...writing(route.dialect, pathOf("[a](http://a)"), "")),
  ];
  const { requests, heard } = await route.playBare(sandbox, { turns: oneATurn(calls), servers: {} });
  if (heard.includes(OURS) !== isInstalled || numbers.some((n) => read(pathOf(`new ${n}`)) !== "text\n"))
    throw new Error(`${route.title}: the calls did not all run, or were not checked`);
  const delayOf = (first) =>
    median(
      numbers.slice(WARM_UP_CALLS).map((n) => requests[first + n + 1].receivedAt - requests[first + n].answeredAt),
    );
  return { read: delayOf(0), write: delayOf(CALLS) };
}

export async function benchmark() {
  const rows = [];
  for (const route of BRIDGES.map(routeNamed)) {
    const pairs = await alternate(
      PAIRS,
      () => medianDelays(route, false),
      () => medianDelays(route, true),
    );
    for (const tool of ["read", "write"]) {
      const bare = median(pairs.map(([delays]) => delays[tool]));
      const added = median(pairs.map(([without, installed]) => installed[tool] - without[tool]));
      const target = tool === "write" ? against(added, WRITE_TARGET_MS) : "";
      rows.push([`${tool}, ${route.title}`, bare.toFixed(1), added.toFixed(1), target]);
    }
  }
  printTable(["valid call", "bare, ms", "added, ms", "target"], rows);
}
