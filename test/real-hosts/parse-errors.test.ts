// One start for each host whose plugin can go on after the server's parse error, and for two behind the proxy.
import { parseErrors } from "./scripts/parse-errors.ts";
import { playScripts } from "./support/play-scripts.ts";
import { routeNamed } from "./support/routes.ts";

const TITLES = [
  "DSH plugin DeepSeek adapter",
  "pi plugin",
  "OpenCode plugin chat",
  "Hermes plugin",
  "Qwen Code proxy",
  "Codex proxy",
];

for (const title of TITLES) playScripts(routeNamed(title), [parseErrors], { model: "local-model" });
