import { join } from "node:path";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import type { HostProgram } from "../../install/wiring.ts";
import { patchPath } from "./folders.ts";
import { rowsBehind } from "./inspect.ts";

export const dshProgram: HostProgram = {
  name: "dsh",
  testedVersions: ["0.1.0-rc.8"],
  launch({ home, url }, _version, registration) {
    // The rows name their files in full, so DSH loads the installed ones where they are.
    const insert = registration ? rowsBehind(registration) : [];
    const model = { id: "agent-default-model", config: { provider: "deepseek-official", model: MODEL } };
    return {
      args: ["--profile", "headless", "go"],
      baseUrl: url,
      files: { [patchPath(join(home, ".dsh"))]: JSON.stringify([...(registration ? [{ insert }] : []), model]) },
      env: { DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: DUMMY_KEY },
    };
  },
};
