import { join } from "node:path";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import type { HostProgram } from "../../install/wiring.ts";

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
