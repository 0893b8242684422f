import type { Host } from "../host.ts";
import { sessionsFolder } from "./folders.ts";
import { BUILT_INS, ownSchema } from "./tools.ts";

export const pi: Host = {
  name: "pi",
  catalog: "pi",
  builtIns: BUILT_INS,
  ownSchema,
  logFormat: async () => (await import("./replay.ts")).piSessions(pi, sessionsFolder),
  wiring: async () => (await import("./install.ts")).piWiring,
};
