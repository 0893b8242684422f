import { join } from "node:path";
import { userHome } from "../../config/environment.ts";
import { singleFileWiring } from "../../install/single-file.ts";
import type { Wiring } from "../../install/wiring.ts";
import { programOf } from "./program.ts";

/** OpenCode and its forks name their folders after themselves. They ignore `.mjs`. */
export function wiringFor(host: string): Wiring {
  const userFolder = (): string => join(process.env.XDG_CONFIG_HOME || join(userHome(), ".config"), host);
  return singleFileWiring({
    host,
    program: programOf(host, userFolder),
    userFolder,
    projectFolder: `.${host}`,
    file: "plugins/tool-repair.js",
  });
}
