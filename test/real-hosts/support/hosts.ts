// Each host as a function of a sandbox and a script, for tests of one host. The shared suites use routes.ts.
import { claudeCode } from "./hosts/claude-code.ts";
import { codex } from "./hosts/codex.ts";
import { dsh } from "./hosts/dsh.ts";
import { kilo } from "./hosts/kilo.ts";
import { openCode } from "./hosts/opencode.ts";
import { pi } from "./hosts/pi.ts";
import { qwen } from "./hosts/qwen.ts";
import { dialectOf, play } from "./launch.ts";

export { addCodexShim } from "./hosts/dsh.ts";
export { createHostSandbox, HOST_MODULES } from "./launch.ts";

export const runClaudeCode = (sandbox, script) => play(claudeCode, sandbox, script);
export const runDsh = (sandbox, script) => play(dsh, sandbox, script);
export const runOpenCode = (sandbox, script) => play(openCode, sandbox, script);
export const runKilo = (sandbox, script) => play(kilo, sandbox, script);
export const runPi = (sandbox, script) => play(pi, sandbox, script);
export const runCodex = (sandbox, script) => play(codex, sandbox, script);
export const runQwen = (sandbox, script) => play(qwen, sandbox, script);

export const DIALECTS = Object.fromEntries(
  [claudeCode, dsh, openCode, kilo, pi, codex, qwen].map((launcher) => [launcher.name, dialectOf(launcher)]),
);
