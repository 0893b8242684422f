import { join } from "node:path";
import { hooksText } from "../../install/hook-entries.ts";
import { DUMMY_KEY, MODEL } from "../../install/live/scripted-model.ts";
import { checkUnset } from "../../install/plugin-check.ts";
import type { HostProgram } from "../../install/wiring.ts";

/** What `--bare` and `--safe-mode` set. */
const OFF_VARIABLES = ["CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"];

/** A hook that the user wrote may name a binary in the real project. */
const inRealProject = (command: string): string =>
  command.replace(/\$(?:CLAUDE_PROJECT_DIR\b|\{CLAUDE_PROJECT_DIR\})/g, () => process.cwd());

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
        ...(hooksOnly && { [join(folder, "settings.json")]: hooksText(registration, inRealProject) }),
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
