import type { Host } from "../host.ts";
import { BUILT_INS } from "./tools.ts";

export const hermes: Host = {
  name: "hermes",
  catalog: "hermes",
  builtIns: BUILT_INS,
  resumes: ["empty", "reasoning", "limit"],
  wiring: async () => (await import("./wiring.ts")).hermesWiring,
  logFormat: async () => (await import("./replay.ts")).hermesHistory(hermes),
};
