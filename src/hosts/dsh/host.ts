// DeepSeek Harness (DSH).
import type { LoggingHost } from "../../reports/scan/log-format.ts";
import type { Host } from "../host.ts";
import { bridgesOf, isRefusal } from "./hooks.ts";
import { learnFromSessionLog } from "./session-log.ts";
import { BUILT_INS } from "./tools.ts";

export const dsh: Host & LoggingHost = {
  hooks: () => bridgesOf(dsh),
  wiring: async () => (await import("./install.ts")).dshWiring,
  logFormat: async () => (await import("./replay.ts")).dshSessionLogs(dsh),
  name: "dsh",
  catalog: "dsh",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  builtIns: BUILT_INS,
  resumes: ["empty"],
  learn: learnFromSessionLog,
  isRefusal,
};
