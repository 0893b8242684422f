import { meansDisabled } from "../../config/environment.ts";
import type { Settings } from "../../config/settings.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { Sessions } from "../../session/stored-session.ts";
import type { HostTools } from "../../session/turn.ts";
import type { Pipeline } from "./deciders.ts";
import { exchange } from "./exchange.ts";
import { Notes } from "./notes.ts";
import { type ProxyServer, startServer } from "./server.ts";
import { forward } from "./upstream.ts";

export interface ProxyOptions extends Pick<Pipeline, "proxied" | "showNotice"> {
  upstream: URL;
  port: number;
  settings: Settings;
  host: HostTools | undefined;
}

/** Stands for an agent that we do not know. */
const ANY_HOST: HostTools = { name: "proxy", catalog: "proxy", builtIns: {} };

export function startProxy({ upstream, port, host = ANY_HOST, ...rest }: ProxyOptions): Promise<ProxyServer> {
  const pipeline = { ...rest, host, sessions: new Sessions({ validatorsFor: compileOnce }), notes: new Notes() };
  const handOn = meansDisabled(process.env.TOOL_REPAIR_DISABLE) ? forward : exchange;
  return startServer({ upstream, port, exchange: (request) => handOn(upstream, request, pipeline) });
}
