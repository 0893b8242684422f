import { join } from "node:path";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import type { HostProgram } from "../../install/wiring.ts";

export const codexProgram: HostProgram = {
  name: "codex",
  testedVersions: ["0.177.3"],
  launch({ home, url }) {
    const baseUrl = `${url}/v1`;
    const config = [
      `model = "${MODEL}"`,
      'model_provider = "scripted"',
      // Its sandbox needs kernel features that a container may lack, and the only command is the script's `cat`.
      'sandbox_mode = "danger-full-access"',
      "[model_providers.scripted]",
      'name = "scripted"',
      `base_url = "${baseUrl}"`,
      'env_key = "SCRIPTED_KEY"',
      'wire_api = "responses"',
    ];
    const folder = join(home, ".codex");
    return {
      args: ["exec", "--skip-git-repo-check", "go"],
      baseUrl,
      files: { [join(folder, "config.toml")]: config.join("\n") },
      // On Windows it does not take the home from the environment.
      env: { CODEX_HOME: folder, SCRIPTED_KEY: DUMMY_KEY },
    };
  },
};
