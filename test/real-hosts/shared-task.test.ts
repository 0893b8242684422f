// One start on every route, with a model of no known family that edits, stalls and loops.
import { edits } from "./scripts/edits.ts";
import { shownCalls } from "./scripts/shown-calls.ts";
import { stalls } from "./scripts/stalls.ts";
import { playScripts } from "./support/play-scripts.ts";
import { ROUTES, routeNamed } from "./support/routes.ts";

const SCRIPTS = [edits, stalls, shownCalls];

for (const route of [...ROUTES, routeNamed("DSH Codex bridge pi-ai adapter")])
  playScripts(route, SCRIPTS, { model: "local-model" });
