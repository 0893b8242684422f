import { join } from "node:path";
import { expandHome, userHome } from "../../config/home.ts";
import type { Host } from "../host.ts";
import { BUILT_INS, ownSchema } from "./tools.ts";

const agentFolder = (): string => expandHome(process.env.PI_CODING_AGENT_DIR) || join(userHome(), ".pi", "agent");
const sessionsFolder = (): string =>
  expandHome(process.env.PI_CODING_AGENT_SESSION_DIR) || join(agentFolder(), "sessions");

export const pi: Host = {
  name: "pi",
  catalog: "pi",
  builtIns: BUILT_INS,
  ownSchema,
  logFormat: async () => (await import("./replay.ts")).piSessions(pi, sessionsFolder),
  wiring: async () =>
    (await import("../../install/single-file.ts")).singleFileWiring({
      host: "pi",
      userFolder: agentFolder,
      projectFolder: ".pi",
      file: "extensions/tool-repair.js",
    }),
};
