import type { Host } from "../host.ts";

export const pi: Host = {
  name: "pi",
  catalog: "pi",
  builtIns: {},
  bundledSchemas: async () => ({}),
};
