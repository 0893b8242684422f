import type { Host } from "../host.ts";

export const codex: Host = {
  name: "codex",
  catalog: "codex",
  builtIns: {},
  bundledSchemas: async () => ({}),
};
