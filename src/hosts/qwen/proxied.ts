// Qwen Code has no plugin: how the proxy starts it and reads its requests, and how `doctor --live` runs it.

import { join } from "node:path";
import type { HistoryTexts, ProxiedHost } from "../../entries/proxy/proxied-host.ts";
import { DUMMY_KEY, MODEL } from "../../install/doctor/sandbox.ts";
import type { HostProgram } from "../../install/wiring.ts";
import type { OfferedTool } from "../../session/turn.ts";
import { dig, textOf, tryParse } from "../../util/values.ts";

/** Reminders name the deferred tools, and only the results of `tool_search` hold their schemas. */
function deferredTools(history: HistoryTexts): OfferedTool[] {
  const reminders = history.userTexts().filter((text) => text.includes("`tool_search`"));
  const names = reminders.flatMap((text) => [...text.matchAll(/^- "([\w.-]+)"/gm)].map(([, name = ""]) => name));
  const schemas = new Map<string, unknown>(names.map((name) => [name, undefined]));
  for (const line of history.resultsOf("tool_search").flatMap((result) => result.split("\n"))) {
    const found = tryParse(/^<function>(.*)<\/function>$/s.exec(line)?.[1] ?? "");
    const name = textOf(dig(found, "name"));
    if (name) schemas.set(name, dig(found, "parametersJsonSchema"));
  }
  return [...schemas].map(([name, schema]) => ({ name, schema }));
}

export const proxiedQwen: ProxiedHost = {
  programs: ["qwen", "qwen-code"],
  pointAt: (url) => ({ env: { OPENAI_BASE_URL: url, ANTHROPIC_BASE_URL: url } }),
  unlistedTools: deferredTools,
  hasFailed(result) {
    const status = /^Exit Code: (.+)$/m.exec(result)?.[1];
    return status === undefined ? undefined : status !== "0";
  },
};

export const qwenProgram: HostProgram = {
  name: "qwen",
  testedVersions: ["0.24.4"],
  launch({ home, url }) {
    const baseUrl = `${url}/v1`;
    const settings = { privacy: { usageStatisticsEnabled: false } };
    return {
      args: ["--auth-type", "openai", "-p", "go"],
      baseUrl,
      files: { [join(home, ".qwen", "settings.json")]: JSON.stringify(settings) },
      env: { OPENAI_BASE_URL: baseUrl, OPENAI_API_KEY: DUMMY_KEY, OPENAI_MODEL: MODEL },
    };
  },
};
