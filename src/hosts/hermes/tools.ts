import type { BuiltIns } from "../../engine/types.ts";
import { aliasesOf } from "../aliases.ts";

export const BUILT_INS: BuiltIns = {
  read_file: { aliases: aliasesOf("path") },
  write_file: { aliases: aliasesOf("path", "content") },
  patch: { aliases: aliasesOf("path", "old_string", "new_string", "replace_all") },
  search_files: { aliases: aliasesOf("pattern") },
  terminal: { aliases: aliasesOf("command") },
};
