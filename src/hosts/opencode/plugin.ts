import { setup } from "../opencode-2/setup.ts";
import { pluginFor } from "./hooks.ts";

/** Version 1 calls `server`, and version 2 `setup`. */
export default { id: "tool-repair", server: pluginFor("opencode"), setup };
