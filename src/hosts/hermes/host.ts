import { aliasesOf } from "../aliases.ts";
import type { Host } from "../host.ts";

export const hermes: Host = {
  name: "hermes",
  catalog: "hermes",
  // The plugin sends each schema from Hermes's own registry.
  bundledSchemas: async () => ({}),
  aliases: {
    read_file: aliasesOf("path"),
    write_file: aliasesOf("path", "content"),
    patch: aliasesOf("path", "old_string", "new_string", "replace_all"),
    search_files: aliasesOf("pattern"),
    terminal: aliasesOf("command"),
  },
};
