import type { BuiltIns } from "../../engine/types.ts";
import { builtIn } from "../aliases.ts";

// Codex reads and edits files through the shell and `apply_patch`, whose input is not JSON.
export const BUILT_INS: BuiltIns = {
  exec_command: builtIn("shell", ["cmd", "workdir"]),
  write_stdin: builtIn("other", []),
  view_image: builtIn("other", ["path"]),
};
