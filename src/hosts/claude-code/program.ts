import { join } from "node:path";
import { hookGroup } from "../../install/hook-entries.ts";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import { checkUnset } from "../../install/plugin-check.ts";
import type { HostProgram, Registration } from "../../install/wiring.ts";

/** What `--bare` and `--safe-mode` set. */
const OFF_VARIABLES = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

/** The hooks of a settings file, without the user's others. */
function hookSettings({ commands = [] }: Registration): string {
  const inProject = (command: string): string =>
    command.replace(/\$(?:CLAUDE_PROJECT_DIR\b|\{CLAUDE_PROJECT_DIR\})/g, () => process.cwd());
  const hooks = commands.map(([event, command]) => [event, [hookGroup(inProject(command))]]);
  return JSON.stringify({ hooks: Object.fromEntries(hooks) });
}

export const claudeProgram: HostProgram = {
  name: "claude",
  testedVersions: ["2.1.358"],
  checkLoads: () => checkUnset(...OFF_VARIABLES),
  launch({ home, workspace, url }, _version, registration) {
    const userFolder = join(home, ".claude");
    const folder = registration?.options.scope === "project" ? join(workspace, ".claude") : userFolder;
    const trust = { projects: { [workspace.replaceAll("\\", "/")]: { hasTrustDialogAccepted: true } } };
    const hooksOnly = registration?.options.hooksOnly;
    return {
      args: ["-p", "go", "--model", MODEL],
      baseUrl: url,
      folder: hooksOnly ? undefined : folder,
      files: {
        [join(userFolder, ".claude.json")]: JSON.stringify(trust),
        ...(hooksOnly && { [join(folder, "settings.json")]: hookSettings(registration) }),
      },
      env: {
        // Its entry in the macOS keychain is named after this folder, so the user's own is not read.
        CLAUDE_CONFIG_DIR: userFolder,
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: DUMMY_KEY,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      },
    };
  },
};
