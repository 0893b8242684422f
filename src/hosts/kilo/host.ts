import type { Host } from "../host.ts";

export const kilo: Host = {
  name: "kilo",
  catalog: "kilo",
  builtIns: {},
  bundledSchemas: async () => ({}),
};
