import type { Host } from "../host.ts";
import { BUILT_INS } from "./tools.ts";

export const hermes: Host = {
  name: "hermes",
  catalog: "hermes",
  // The plugin sends each schema from Hermes's own registry.
  bundledSchemas: async () => ({}),
  builtIns: BUILT_INS,
  wiring: async () => (await import("./wiring.ts")).hermesWiring,
};
