import type { Plugin } from "./api.ts";
import { pluginFor } from "./hooks.ts";

export const ToolRepair: Plugin = pluginFor("kilo");
