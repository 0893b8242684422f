// One start on every route that sees replies or their end, with a model of no known family that edits, stalls and loops.
import { edits } from "./scripts/edits.ts";
import { shownCalls } from "./scripts/shown-calls.ts";
import { stalls } from "./scripts/stalls.ts";
import { playScripts } from "./support/play-scripts.ts";
import { ROUTES } from "./support/routes.ts";

const SCRIPTS = [edits, stalls, shownCalls];

// DSH's bridge has no hook that sees a reply, and in its sandbox can remember no result.
for (const route of ROUTES.filter(({ via }) => via !== "bridge")) playScripts(route, SCRIPTS, { model: "local-model" });
