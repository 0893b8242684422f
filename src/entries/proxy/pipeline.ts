// The settings and state that all requests of one proxy share. `eval` uses a pipeline without a server.
import { compileOnce } from "../../engine/schema/compile.ts";
import { type HostTools, newTurn, type Turn } from "../../session/turn.ts";
import type { Settings } from "../../state/config/settings.ts";
import type { Files } from "../../state/files.ts";
import { MemoryStore, type Store } from "../../state/store.ts";
import type { WriteTelemetry } from "../../state/telemetry/recorder.ts";
import { printable } from "../../util/terminal.ts";
import { StoredSession } from "../stored-session.ts";
import { Conversations } from "./conversations.ts";
import type { ProxiedHost } from "./proxied-host.ts";
import { StoredResponses } from "./stored-responses.ts";
import type { Incoming, UpstreamResponse } from "./upstream.ts";

export interface Pipeline {
  upstream: URL;
  /** Sends a request to the upstream. */
  forward(request: Incoming): Promise<UpstreamResponse>;
  settings: Settings;
  proxied: ProxiedHost | undefined;
  isUnknownClient: boolean;
  conversations: Conversations;
  stored: StoredResponses;
  showNotice(notice: string, isOnCall?: boolean): void;
  /** Called with the path of a request whose calls are not checked. */
  onUnchecked(path: string): void;
  onError(step: string, error: unknown): void;
}

export interface PipelineOptions
  extends Pick<Pipeline, "upstream" | "forward" | "settings" | "proxied" | "showNotice"> {
  host: HostTools | undefined;
  /** What a local client's edits are checked against. */
  files: Files | null;
  writeTelemetry?: WriteTelemetry;
}

/** Used when the user names no host. */
const ANY_HOST: HostTools = { name: "proxy", catalog: "proxy", builtIns: {} };

/** A path can hold an id, and so differ in every request. The notices about such paths are limited. */
const MAX_UNCHECKED_ROUTES = 10;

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
      if (unchecked.has(path) || unchecked.size >= MAX_UNCHECKED_ROUTES) return;
      unchecked.add(path);
      showNotice(printable(`tool-repair: requests to ${path} offer tools in a form that is not checked`));
    },
    onError: (step, error) => recordError(sessionFor(), turn, step, error instanceof Error ? error.name : typeof error),
  };
}

export function recordError(session: StoredSession, turn: Turn, step: string, name: string): void {
  session.recorder.addEvent(
    { event: "error", step, name },
    { model: turn.origin.model, provider: turn.origin.servedBy },
    turn.settings,
  );
  session.recorder.flush();
}
