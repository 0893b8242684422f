import type { Plugin } from "./api.ts";
import { pluginFor } from "./hooks.ts";
import { setup } from "./v2-setup.ts";

/** Early releases of version 1 call every export, in the order of their names, and know no default definition. */
export const ToolRepair: Plugin = pluginFor("opencode");

/** Version 1 calls `server`, and version 2 `setup`. */
export default { id: "tool-repair", server: ToolRepair, setup };
