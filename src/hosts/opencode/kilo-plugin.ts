// The entry point of Kilo's plugin file.
import { type Plugin, pluginFor } from "./plugin-v1.ts";

export const ToolRepair: Plugin = pluginFor("kilo");
