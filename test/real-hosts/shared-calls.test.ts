// One start on every route, with a DeepSeek model that sends faulty calls, and calls as text.
import { harmfulWrites } from "./scripts/bridge-log.ts";
import { callIds } from "./scripts/call-ids.ts";
import { faults } from "./scripts/faults.ts";
import { doubtfulLeaks, leaks, quotedCall } from "./scripts/leaks.ts";
import { names } from "./scripts/names.ts";
import { tokenLimit } from "./scripts/token-limit.ts";
import { twins } from "./scripts/twins.ts";
import { wiring } from "./scripts/wiring.ts";
import { DSML } from "./support/grammars.ts";
import { playScripts } from "./support/play-scripts.ts";
import { ROUTES, routeNamed } from "./support/routes.ts";

// Leaks come before the faults, because a leak is asked about once a tool's result has held call markup.
const SCRIPTS = [wiring, names, leaks, doubtfulLeaks, faults, harmfulWrites, twins, tokenLimit, callIds, quotedCall];

for (const route of [...ROUTES, routeNamed("DSH Codex bridge pi-ai adapter")])
  playScripts(route, SCRIPTS, { model: DSML.model });
