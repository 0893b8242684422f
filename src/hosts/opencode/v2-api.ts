// The parts of OpenCode 2's plugin interface that we use.

export interface ContentPart {
  type: string;
  text?: string;
  /** Of a call. */
  input?: unknown;
  /** Of a call, and of its result. */
  id?: string;
  result?: { value?: { error?: { type: string; message: string } } };
}

export interface Message {
  /** A result has none. */
  id?: string;
  role: string;
  content: ContentPart[];
}

interface SessionEvent {
  sessionID: string;
}

/** What a request is about to be made from. */
export interface RequestEvent extends SessionEvent {
  model: { id: string; providerID: string };
  messages: Message[];
  tools?: Record<string, { input: unknown }>;
}

export interface ResponseEvent extends SessionEvent {
  kind: "primary" | "compaction" | "title" | "generate";
  request: Request;
  response: Response;
}

/** A call that a script makes has the `id` of the call that runs the script. */
export interface Execution extends SessionEvent {
  tool: string;
  id: string;
  input: unknown;
}

export interface Finished extends Execution {
  result?: { content?: string | ContentPart[]; output?: unknown; metadata?: { truncated?: boolean; error?: boolean } };
  error?: { message: string };
}

type Hook<Events> = <Name extends keyof Events>(
  name: Name,
  listener: (event: Events[Name]) => Promise<void> | void,
) => Promise<unknown>;

export interface Context {
  location: { directory: string };
  mcp: { list(): Promise<{ data: { name: string }[] }> };
  session: {
    hook: Hook<
      Record<"context" | "compaction" | "generate" | "title", RequestEvent> & {
        prompt: SessionEvent & { messageID: string };
        "http.response": ResponseEvent;
      }
    >;
    /** Until the session is idle. */
    wait(session: SessionEvent): Promise<unknown>;
    /** The person is shown `description`, and the model `text`. */
    synthetic(message: SessionEvent & { text: string; description: string; resume: boolean }): Promise<unknown>;
  };
  tool: {
    hook: Hook<{ "execute.before": Execution; "execute.after": Finished }>;
    /** An MCP tool's `input` is its JSON Schema. */
    list(): Promise<readonly { id: string; input: unknown }[]>;
  };
}
