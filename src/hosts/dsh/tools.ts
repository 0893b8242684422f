import type { BuiltIns } from "../../engine/types.ts";
import { aliasesOf } from "../aliases.ts";

export const BUILT_INS: BuiltIns = {
  read: { aliases: aliasesOf("file_path") },
  read_image: { aliases: aliasesOf("file_path") },
  write: { aliases: aliasesOf("file_path", "content") },
  edit: { aliases: aliasesOf("file_path", "old_string", "new_string", "replace_all") },
  str_replace_editor: { aliases: aliasesOf("path", "old_str", "new_str", "file_text") },
  bash: { aliases: aliasesOf("command") },
  pwsh: { aliases: aliasesOf("command") },
  glob: { aliases: aliasesOf("pattern") },
  grep: { aliases: aliasesOf("pattern") },
  todo_write: { aliases: aliasesOf("todos") },
  web_search: { aliases: { queries: ["query"] } },
};
