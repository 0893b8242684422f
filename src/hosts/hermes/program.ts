import { join } from "node:path";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import type { HostProgram } from "../../install/wiring.ts";

export const hermesProgram: HostProgram = {
  name: "hermes",
  testedVersions: ["0.19.0"],
  launch({ root, home, url }, _version, registration) {
    const folder = join(home, ".hermes");
    const baseUrl = `${url}/v1`;
    const config = {
      model: { provider: "scripted", default: MODEL, context_length: 1_000_000 },
      providers: { scripted: { base_url: baseUrl, api_key: DUMMY_KEY, api_mode: "chat_completions" } },
      plugins: { enabled: registration ? ["tool-repair"] : [] },
      // These would download programs.
      security: { tirith_enabled: false, allow_lazy_installs: false },
    };
    return {
      args: ["chat", "-Q", "-q", "go"],
      baseUrl,
      folder,
      files: { [join(folder, "config.yaml")]: JSON.stringify(config) },
      // An administrator's config could name a real provider.
      env: { HERMES_HOME: folder, HERMES_MANAGED_DIR: join(root, "tmp") },
    };
  },
};
