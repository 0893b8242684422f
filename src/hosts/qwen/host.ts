import type { Host } from "../host.ts";

export const qwen: Host = {
  name: "qwen",
  catalog: "qwen",
  builtIns: {},
  bundledSchemas: async () => ({}),
};
