import { join } from "node:path";
import { HOST_MODULES } from "../launch.ts";
import { openCodeLike } from "./opencode.ts";

const like = openCodeLike("kilo", join(HOST_MODULES, "@kilocode/cli-linux-x64/bin/kilo"));

export const kilo = {
  ...like,
  dialect: { ...like.dialect, schemaFile: "opencode/schemas-kilo.json" },
  // Kilo itself rewrites a settings file that has no `permission`.
  userSettings: {
    ...like.userSettings,
    text: '{\n  "$schema": "https://app.kilo.ai/config.json",\n  "permission": { "bash": "allow" }\n}\n',
  },
};
