// The entry point of the one plugin file that both OpenCode 1 and OpenCode 2 load, so that an upgrade needs no install.
//
// Both plugins read the provider's own stream before the host does, with the request's schemas (conversation.ts). So
// permission rules, other plugins and the history see the call that will run. The tool hooks deny a blocked call, and add
// notes to a result. They also check a call that no stream showed, as with an API that we do not know or a WebSocket.
// The host has parsed it by then, so malformed JSON, wrong names, calls sent as text and stalls are out of reach.
import { type Plugin, pluginFor } from "./plugin-v1.ts";
import { setup } from "./plugin-v2.ts";

/** Early releases of OpenCode 1 call every export, in the order of their names, and ignore the fields of the default one. */
export const ToolRepair: Plugin = pluginFor("opencode");

/** OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. */
export default { id: "tool-repair", server: ToolRepair, setup };
