import { compileOnce } from "../../engine/schema/compile.ts";
import { type HostTools, newTurn } from "../../session/turn.ts";
import { meansDisabled } from "../../state/config/environment.ts";
import { type Files, filesUnder } from "../../state/files.ts";
import { MemoryStore, type Store } from "../../state/store.ts";
import type { WriteTelemetry } from "../../state/telemetry/recorder.ts";
import { printable } from "../../util/terminal.ts";
import { StoredSession } from "../stored-session.ts";
import { Conversations } from "./conversations.ts";
import { type Pipeline, recordError } from "./deciders.ts";
import { exchange } from "./exchange.ts";
import { type ProxyServer, type ServerOptions, startServer } from "./server.ts";
import { StoredResponses } from "./stored-responses.ts";
import { forward } from "./upstream.ts";

export interface PipelineOptions
  extends Pick<Pipeline, "upstream" | "forward" | "settings" | "proxied" | "showNotice"> {
  host: HostTools | undefined;
  /** What a local client's edits are checked against. */
  files: Files | null;
  writeTelemetry?: WriteTelemetry;
}

export type ProxyOptions = Omit<ServerOptions, "exchange"> &
  Omit<PipelineOptions, "forward" | "files"> & {
    /** The folder whose files a local client's session may open. */
    workspace: string | undefined;
  };

/** Stands for an agent that we do not know. */
const ANY_HOST: HostTools = { name: "proxy", catalog: "proxy", builtIns: {} };

/** A path can hold an id, and so be new each time. */
const MOST_UNCHECKED_ROUTES = 10;

export function createPipeline({ host = ANY_HOST, files, writeTelemetry, ...options }: PipelineOptions): Pipeline {
  const { upstream, settings, showNotice } = options;
  const sessionFor = (id?: string, isRemote = true, store: Store = new MemoryStore()): StoredSession =>
    new StoredSession({ host, validatorsFor: compileOnce, store, writeTelemetry, files: isRemote ? null : files }, id);
  const turn = newTurn({ settings, origin: { servedBy: upstream.hostname } });
  const unchecked = new Set<string>();
  return {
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
}

export function startProxy({ address, port, allowedOrigins, ...options }: ProxyOptions): Promise<ProxyServer> {
  const { upstream, workspace } = options;
  // Any local program can send a history that claims to have read a file, so its word counts only in the workspace.
  const files = workspace === undefined ? null : filesUnder(workspace);
  const pipeline = createPipeline({ ...options, files, forward: (request) => forward(upstream, request) });
  const isDisabled = meansDisabled(process.env.TOOL_REPAIR_DISABLE);
  return startServer({
    upstream,
    address,
    port,
    allowedOrigins,
    exchange: (request) => (isDisabled ? pipeline.forward(request) : exchange(request, pipeline)),
  });
}
