import type { Host } from "../host.ts";
import { BUILT_INS } from "./tools.ts";

export const openCode: Host = {
  name: "opencode",
  catalog: "opencode",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  wiring: async () => (await import("./wiring.ts")).openCodeWiring,
};
