import type { Host } from "../host.ts";
import { openCode } from "../opencode/host.ts";

/** A fork of OpenCode, with more tools and its own folders. */
export const kilo: Host = {
  ...openCode,
  name: "kilo",
  catalog: "kilo",
  bundledSchemas: async () => (await import("./schemas.json")).default,
  majors: {},
  wiring: async () => (await import("../opencode/install.ts")).wiringFor("kilo"),
  logFormat: async () => (await import("../opencode/replay.ts")).openCodeHistory(kilo),
};
