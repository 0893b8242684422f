// The parts of OpenCode 1's plugin interface that we use. Kilo, a fork, has the same.

/** OpenCode runs this in place of a call that it cannot parse, or whose tool it does not have. */
export const INVALID_TOOL = "invalid";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface Client {
  tui: { showToast(options: { body: { message: string; variant: string } }): Promise<unknown> };
  /** The transport beneath the client's methods, which do not cover every route of the server. */
  _client: { patch(options: { url: string; body: object; headers: Record<string, string> }): Promise<unknown> };
}

export interface Execution {
  tool: string;
  sessionID: string;
  callID: string;
}

interface StoredPart {
  id: string;
  sessionID: string;
  messageID: string;
}

export interface ToolPart extends StoredPart, Execution {
  type: "tool";
  state: {
    status: string;
    input: unknown;
    output?: string;
    error?: string;
    metadata?: { interrupted?: boolean };
    time?: { end?: number };
  };
}

/** `synthetic` text is the host's or a plugin's, and not the user's. */
export type Part = ToolPart | (StoredPart & { type: "text"; text: string; synthetic?: boolean });

export interface Message {
  info: { id: string; sessionID: string; role: string };
  parts: Part[];
}

/** A built-in tool's result has `output`, and an MCP tool's has `content`. */
export interface ToolResult {
  output?: unknown;
  content?: unknown;
  isError?: boolean;
}

export interface Hooks {
  config?(config: { provider?: Record<string, { options?: { fetch?: Fetch } }>; mcp?: object }): Promise<void>;
  "chat.message"?(input: { sessionID: string }, output: { message: { id: string }; parts: Part[] }): Promise<void>;
  "chat.headers"?(
    input: { sessionID: string; agent: string; model: { id: string; providerID: string } },
    output: { headers: Record<string, string> },
  ): Promise<void>;
  "experimental.chat.messages.transform"?(input: object, output: { messages: Message[] }): Promise<void>;
  "tool.execute.before"?(input: Execution, output: { args: unknown }): Promise<void>;
  "tool.execute.after"?(input: Execution, result?: ToolResult): Promise<void>;
}

export type Plugin = (input: { client: Client; directory: string }) => Promise<Hooks>;
