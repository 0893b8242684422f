import type { BuiltIns } from "../../engine/types.ts";
import { aliasesOf } from "../aliases.ts";

export const BUILT_INS: BuiltIns = {
  Read: { aliases: aliasesOf("file_path") },
  Write: { aliases: aliasesOf("file_path", "content") },
  Edit: { aliases: aliasesOf("file_path", "old_string", "new_string", "replace_all") },
  NotebookEdit: { aliases: aliasesOf("notebook_path") },
  Bash: { aliases: aliasesOf("command") },
  Glob: { aliases: aliasesOf("pattern") },
  Grep: { aliases: aliasesOf("pattern") },
  WebFetch: { aliases: aliasesOf("url") },
  TodoWrite: { aliases: aliasesOf("todos") },
  Agent: { aliases: aliasesOf("subagent_type") },
};
