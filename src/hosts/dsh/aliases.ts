import type { FieldAliases } from "../../engine/types.ts";
import { aliasesOf } from "../aliases.ts";

export const DSH_ALIASES: Readonly<Record<string, FieldAliases>> = {
  read: aliasesOf("file_path"),
  read_image: aliasesOf("file_path"),
  write: aliasesOf("file_path", "content"),
  edit: aliasesOf("file_path", "old_string", "new_string", "replace_all"),
  str_replace_editor: aliasesOf("path", "old_str", "new_str", "file_text"),
  bash: aliasesOf("command"),
  pwsh: aliasesOf("command"),
  glob: aliasesOf("pattern"),
  grep: aliasesOf("pattern"),
  todo_write: aliasesOf("todos"),
  web_search: { queries: ["query"] },
};
