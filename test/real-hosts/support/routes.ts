import { writing } from "./faults.ts";
import { claudeCode } from "./hosts/claude-code.ts";
import { codex } from "./hosts/codex.ts";
import { dsh, dshWithShim } from "./hosts/dsh.ts";
import { hermes } from "./hosts/hermes.ts";
import { kilo } from "./hosts/kilo.ts";
import { openCode } from "./hosts/opencode.ts";
import { openCode2 } from "./hosts/opencode-2.ts";
import { pi } from "./hosts/pi.ts";
import { qwen } from "./hosts/qwen.ts";
import { createHostSandbox, dialectOf, play } from "./launch.ts";

/**
 * One way to put tool-repair between a host and its model. `via` is "plugin", "proxy", "hooks" or "bridge";
 * `install` holds further flags for `tool-repair install`; the other options join every script.
 */
function route(title, launcher, via, { install = [], replyDelayMs = launcher.replyDelayMs, ...options } = {}) {
  const host = launcher.name;
  return {
    title,
    host,
    via,
    /** Whether it sees the model's reply before the host does. */
    seesReplies: via === "plugin" || via === "proxy",
    dialect: dialectOf(launcher),
    /** A settings file as a user might have it, which `install` and `uninstall` must leave as it was. */
    userSettings: launcher.userSettings,
    /** Sets up one write that the host refuses: `{file, sent: [tool, arguments], script?, refusal}`. */
    forbidWrite(sandbox) {
      const forbidden = launcher.forbidWrite(sandbox);
      return { sent: writing(launcher.dialect, forbidden.file, "x"), ...forbidden };
    },
    /** Equal for routes that are the same without tool-repair. */
    bareKey: JSON.stringify([launcher.dialect.schemaFile ?? host, options]),
    /** Makes a sandbox ready for `play`. The proxy needs nothing. */
    async install(sandbox) {
      if (via === "proxy") return;
      const { status, stderr } = await sandbox.cli(["install", host, ...install]);
      if (status !== 0 || stderr) throw new Error(`install ${host} exited with ${status}:\n${stderr}`);
    },
    play: (sandbox, script) =>
      play(launcher, sandbox, { ...options, replyDelayMs, proxy: via === "proxy" && [], ...script }),
    /** Without tool-repair, given a sandbox that has had no `install`. */
    playBare: (sandbox, script) => play(launcher, sandbox, { ...options, ...script, replyDelayMs: 0 }),
  };
}

export const ROUTES = [
  route("Claude Code plugin", claudeCode, "plugin"),
  route("Claude Code hooks", claudeCode, "hooks", { install: ["--hooks-only"] }),
  route("Claude Code proxy", claudeCode, "proxy", { replyDelayMs: 0 }),
  route("DSH plugin DeepSeek adapter", dsh, "plugin", { replyDelayMs: 0 }),
  route("DSH plugin pi-ai adapter", dsh, "plugin", { adapter: "pi-ai", replyDelayMs: 0 }),
  route("DSH bridge", dsh, "bridge", { install: ["--bridge", "claude-code"], replyDelayMs: 0 }),
  route("OpenCode plugin chat", openCode, "plugin"),
  route("OpenCode plugin Anthropic", openCode, "plugin", { sdk: "@ai-sdk/anthropic" }),
  route("Kilo plugin", kilo, "plugin"),
  route("pi plugin", pi, "plugin"),
  route("Codex proxy", codex, "proxy"),
  route("Qwen Code proxy", qwen, "proxy", { offersMcpTools: true }),
  route("Hermes plugin", hermes, "plugin"),
  route("OpenCode 2 plugin", openCode2, "plugin"),
];

const behindPiAi = (bridge) => ({ install: ["--bridge", bridge], adapter: "pi-ai", replyDelayMs: 0 });

/** Played only by the suites that name them. The Codex bridge needs its `userSettings` before `install`. */
const FURTHER_ROUTES = [
  route("DSH bridge pi-ai adapter", dsh, "bridge", behindPiAi("claude-code")),
  route("DSH Codex bridge pi-ai adapter", dshWithShim, "bridge", behindPiAi("codex")),
];

export const routeNamed = (title) => [...ROUTES, ...FURTHER_ROUTES].find((each) => each.title === title);

/** One route for each host's plugin. */
export const PLUGIN_ROUTES = ROUTES.filter(
  (each) => each === ROUTES.find(({ host, via }) => host === each.host && via === "plugin"),
);

export async function guardedSandbox(route, options) {
  const sandbox = createHostSandbox(options);
  await route.install(sandbox);
  return sandbox;
}
