// One start for each way of reaching the engine: it is killed and recovers, and then the model stalls for ever.
import { harmfulWrites, mistralNotes } from "./scripts/bridge-log.ts";
import { engineRestarts } from "./scripts/engine-restarts.ts";
import { leaks } from "./scripts/leaks.ts";
import { endlessStall } from "./scripts/stalls.ts";
import { playScripts } from "./support/play-scripts.ts";
import { routeNamed } from "./support/routes.ts";

const SCRIPTS = [engineRestarts, leaks, harmfulWrites, mistralNotes, endlessStall];

/** A run has one model, so each route sends its leaks in the grammar of another family. */
const MODELS = {
  "Claude Code plugin": "glm-5",
  "Claude Code hooks": "glm-5",
  "DSH plugin DeepSeek adapter": "gemma-4-31b-it",
  "DSH bridge pi-ai adapter": "devstral-2",
  "OpenCode plugin chat": "llama-3.3-70b",
  "OpenCode 2 plugin": "gpt-oss-120b",
  "pi plugin": "kimi-k2",
  "Codex proxy": "minimax-m3",
  "Hermes plugin": "qwen3-coder",
};

for (const [title, model] of Object.entries(MODELS)) playScripts(routeNamed(title), SCRIPTS, { model });
