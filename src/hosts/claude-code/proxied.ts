import type { ProxiedHost } from "../../entries/proxy/proxied-host.ts";

const DEFERRED_LIST = /^The following deferred tools are now available.*\n((?:[\w.-]+(?:\n|$))+)/gm;

export const proxiedClaudeCode: ProxiedHost = {
  programs: ["claude", "claude-code"],
  pointAt(url) {
    // An installed plugin would check and count each call a second time.
    const env = { ANTHROPIC_BASE_URL: url, TOOL_REPAIR_DISABLE: "1" };
    // `env` in the user's settings overrules the environment, and this flag overrules that.
    return { args: ["--settings", JSON.stringify({ env })], env };
  },
  unlistedTools(history) {
    const lists = history.userTexts().flatMap((text) => [...text.matchAll(DEFERRED_LIST)]);
    const names = new Set(lists.flatMap(([, list = ""]) => list.trim().split("\n")));
    return [...names].map((name) => ({ name }));
  },
};
