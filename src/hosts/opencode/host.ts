import { aliasesOf } from "../aliases.ts";
import type { Host } from "../host.ts";

export const openCode: Host = {
  name: "opencode",
  catalog: "opencode",
  bundledSchemas: async () => (await import("../../schemas/bundled/opencode.json")).default,
  aliases: {
    read: aliasesOf("filePath"),
    write: aliasesOf("filePath", "content"),
    edit: aliasesOf("filePath", "oldString", "newString", "replaceAll"),
    bash: aliasesOf("command"),
    glob: aliasesOf("pattern"),
    grep: aliasesOf("pattern"),
    webfetch: aliasesOf("url"),
    todowrite: aliasesOf("todos"),
  },
};
