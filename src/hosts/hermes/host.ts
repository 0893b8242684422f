import type { Host } from "../host.ts";
import { namedHome } from "./home.ts";
import { BUILT_INS } from "./tools.ts";

export const hermes: Host = {
  name: "hermes",
  catalog: "hermes",
  // The plugin sends the schemas that the model saw.
  bundledSchemas: async () => ({}),
  builtIns: BUILT_INS,
  wiring: async () => (await import("./wiring.ts")).hermesWiring,
  historyFolder: namedHome,
};
