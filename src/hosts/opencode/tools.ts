import type { BuiltIns } from "../../engine/types.ts";
import { aliasesOf } from "../aliases.ts";

export const BUILT_INS: BuiltIns = {
  read: { aliases: aliasesOf("filePath") },
  write: { aliases: aliasesOf("filePath", "content") },
  edit: { aliases: aliasesOf("filePath", "oldString", "newString", "replaceAll") },
  bash: { aliases: aliasesOf("command") },
  glob: { aliases: aliasesOf("pattern") },
  grep: { aliases: aliasesOf("pattern") },
  webfetch: { aliases: aliasesOf("url") },
  todowrite: { aliases: aliasesOf("todos") },
};
