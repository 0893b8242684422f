// One start on every route, with a model of no known family that edits, draws parse errors, stalls and loops.
import { edits } from "./scripts/edits.ts";
import { parseErrors } from "./scripts/parse-errors.ts";
import { shownCalls } from "./scripts/shown-calls.ts";
import { stalls } from "./scripts/stalls.ts";
import { playScripts } from "./support/play-scripts.ts";
import { ROUTES, routeNamed } from "./support/routes.ts";

const SCRIPTS = [edits, parseErrors, stalls, shownCalls];

for (const route of [...ROUTES, routeNamed("DSH Codex bridge pi-ai adapter")])
  playScripts(route, SCRIPTS, { model: "local-model" });
