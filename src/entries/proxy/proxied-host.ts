import { textIn } from "../../formats/format.ts";
import type { ModelRequest } from "../../formats/request.ts";
import type { OfferedTool } from "../../session/turn.ts";

/** What is added to a command so that it talks to the proxy. */
export interface CommandOverrides {
  /** They go straight after the program's name. */
  args?: string[];
  env?: Record<string, string>;
}

/** What a request's history holds, as text. */
export interface HistoryTexts {
  userTexts(): string[];
  resultsOf(tool: string): string[];
}

/** What the proxy needs to know of a host. */
export interface ProxiedHost {
  /** The name of its executable, then that of its package if it differs. */
  programs: readonly string[];
  /** `args` are the user's own. Nothing is written to disk, so the change ends with the run. */
  pointAt(url: string, args: readonly string[]): CommandOverrides | Promise<CommandOverrides>;
  /** Tools that it runs although the request does not list them. */
  unlistedTools?(history: HistoryTexts): OfferedTool[];
  /** Whether a tool's result is a failure, or `undefined` if its wording does not tell. */
  hasFailed?(result: string): boolean | undefined;
}

export function unlistedToolsIn({ history, tools }: ModelRequest, host: ProxiedHost | undefined): OfferedTool[] {
  const named = host?.unlistedTools?.({
    userTexts: () => history.flatMap((entry) => (entry.kind === "user" ? textIn(entry.content) : [])),
    resultsOf(tool) {
      const toolsById = new Map<string, string>();
      return history.flatMap((entry) => {
        if (entry.kind === "call") toolsById.set(entry.id, entry.tool);
        return entry.kind === "result" && toolsById.get(entry.id) === tool ? textIn(entry.content) : [];
      });
    },
  });
  const listed = new Set(tools.map(({ name }) => name));
  return named?.filter(({ name }) => !listed.has(name)) ?? [];
}
