import { join } from "node:path";
import { hooksText } from "../../install/hook-entries.ts";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import type { HostProgram, Registration } from "../../install/wiring.ts";
import { homeAssignment } from "./bridge-log.ts";
import { patchPath } from "./folders.ts";
import { bridgeRows } from "./inspect.ts";
import { rowNameFor } from "./patch-file.ts";

function rowsFor(registration: Registration, configPath: string): object[] {
  if (registration.plugin) return [{ id: "tool-repair", name: rowNameFor(registration.path) }];
  const { bridge, services } = bridgeRows(registration);
  return [...services, { ...bridge, config: { configPath } }];
}

export const dshProgram: HostProgram = {
  name: "dsh",
  testedVersions: ["0.1.0-rc.8"],
  launch({ home, url }, _version, registration) {
    const folder = join(home, ".dsh");
    const hooksPath = join(folder, "hooks.json");
    // With the user's DSH_HOME, a hook would look for this session's log among theirs.
    const hooks = hooksText(registration, (command) => command.replace(homeAssignment(), ""));
    const model = { id: "agent-default-model", config: { provider: "deepseek-official", model: MODEL } };
    const patches = registration ? [{ insert: rowsFor(registration, hooksPath) }, model] : [model];
    return {
      args: ["--profile", "headless", "go"],
      baseUrl: url,
      files: { [patchPath(folder)]: JSON.stringify(patches), [hooksPath]: hooks },
      env: { DEEPSEEK_BASE_URL: url, DEEPSEEK_API_KEY: DUMMY_KEY },
    };
  },
};
