// The entry point of the one plugin file that both OpenCode 1 and OpenCode 2 load.
import { type Plugin, pluginFor } from "./plugin-v1.ts";
import { setup } from "./plugin-v2.ts";

/** Early releases of OpenCode 1 call every export, in the order of their names, and ignore the fields of the default one. */
export const ToolRepair: Plugin = pluginFor("opencode");

/** OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. */
export default { id: "tool-repair", server: ToolRepair, setup };
