import type { Plugin } from "./api.ts";
import { pluginFor } from "./hooks.ts";

/** OpenCode calls every export of a plugin file, so this one has a single export. */
export const ToolRepair: Plugin = pluginFor("opencode");
