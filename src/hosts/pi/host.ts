import { join } from "node:path";
import { expandHome, userHome } from "../../config/home.ts";
import type { Host } from "../host.ts";
import { BUILT_INS, ownSchema } from "./tools.ts";

const agentFolder = (): string => expandHome(process.env.PI_CODING_AGENT_DIR) || join(userHome(), ".pi", "agent");

export const pi: Host = {
  name: "pi",
  catalog: "pi",
  builtIns: BUILT_INS,
  ownSchema,
  historyFolder: () => join(agentFolder(), "sessions"),
  wiring: async () =>
    (await import("../../install/single-file.ts")).singleFileWiring({
      host: "pi",
      userFolder: agentFolder,
      projectFolder: ".pi",
      file: "extensions/tool-repair.js",
    }),
};
