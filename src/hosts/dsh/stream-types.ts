// The library exports these types. They have a file of their own so that users do not need Node's types to import them.

/** A chunk of DSH's `llm/stream`. Those that say nothing of text, calls or the finish pass as they are. */
export interface StreamChunk {
  type: string;
}

export interface StreamedCall {
  id: string;
  name: string;
  /** The raw text that the model sent. */
  arguments: string;
}

export interface StreamTool {
  name: string;
  parameters: object;
}

/** What we read of DSH's request to the model. */
export interface StreamRequest {
  tools?: readonly StreamTool[] | undefined;
  provider?: string | undefined;
  model?: string | undefined;
  /** The `assist` mode looks for repeated calls within one session. */
  sessionId?: string | undefined;
  /** The conversation so far. Without it, a call that the model only echoes cannot be told from its own. */
  messages?: readonly object[] | undefined;
  /** The system prompt. A call that only repeats an example in it stays text. */
  system?: string | undefined;
}
