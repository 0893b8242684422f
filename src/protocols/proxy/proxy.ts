import { meansDisabled } from "../../config/environment.ts";
import { compileOnce } from "../../engine/schema/compile.ts";
import { filesUnder } from "../../session/files.ts";
import { MemoryStore, type Store } from "../../session/store.ts";
import { StoredSession } from "../../session/stored-session.ts";
import { type HostTools, STREAM_ABILITIES } from "../../session/turn.ts";
import { printable } from "../../util/terminal.ts";
import { Conversations } from "./conversations.ts";
import { type Pipeline, recordError } from "./deciders.ts";
import { exchange } from "./exchange.ts";
import { type ProxyServer, type ServerOptions, startServer } from "./server.ts";
import { StoredResponses } from "./stored-responses.ts";
import { forward } from "./upstream.ts";

export interface ProxyOptions
  extends Pick<ServerOptions, "address" | "port">,
    Pick<Pipeline, "upstream" | "settings" | "proxied" | "workspace" | "showNotice"> {
  host: HostTools | undefined;
}

/** Stands for an agent that we do not know. */
const ANY_HOST: HostTools = { name: "proxy", catalog: "proxy", builtIns: {} };

/** A path can hold an id, and so be new each time. */
const MOST_UNCHECKED_ROUTES = 10;

export function startProxy({ address, port, host = ANY_HOST, ...options }: ProxyOptions): Promise<ProxyServer> {
  const { upstream, settings, workspace, showNotice } = options;
  // Any local program can send a history that claims to have read a file, so its word counts only in the workspace.
  const files = workspace === undefined ? null : filesUnder(workspace);
  const sessionFor = (id?: string, isRemote = true, store: Store = new MemoryStore()): StoredSession =>
    new StoredSession({ host, validatorsFor: compileOnce, store, files: isRemote ? null : files }, id);
  const turn = { settings, abilities: STREAM_ABILITIES, servedBy: upstream.hostname };
  const unchecked = new Set<string>();
  const pipeline: Pipeline = {
    ...options,
    isUnknownClient: host === ANY_HOST,
    conversations: new Conversations(sessionFor, options.proxied),
    stored: new StoredResponses(),
    onUnchecked(path) {
      if (unchecked.has(path) || unchecked.size >= MOST_UNCHECKED_ROUTES) return;
      unchecked.add(path);
      showNotice(printable(`tool-repair: requests to ${path} offer tools in a form that is not checked`));
    },
    onError: (step, error) => recordError(sessionFor(), turn, step, error instanceof Error ? error.name : typeof error),
  };
  const isDisabled = meansDisabled(process.env.TOOL_REPAIR_DISABLE);
  return startServer({
    upstream,
    address,
    port,
    exchange: (request) => (isDisabled ? forward(upstream, request) : exchange(request, pipeline)),
  });
}
