import type { Plugin } from "../opencode/api.ts";
import { pluginFor } from "../opencode/hooks.ts";

export const ToolRepair: Plugin = pluginFor("kilo");
