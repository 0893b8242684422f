const KNOWN = /glm|deepseek|kimi|moonshot|qwen|minimax|[a-z]stral/i;

export function namesKnownFamily(model: string | undefined): boolean {
  return KNOWN.test(model ?? "");
}

function randomText(length: number): string {
  return Array.from({ length }, () => Math.floor(Math.random() * 36).toString(36)).join("");
}

/** An id for a call that has none, which the model's provider takes back. `index` counts the conversation's calls. */
export function freshCallId(model: string | undefined, tool: string, index: number): string {
  if (/kimi|moonshot/i.test(model ?? "")) return `functions.${tool}:${index}`;
  return /[a-z]stral/i.test(model ?? "") ? randomText(9) : `call${randomText(20)}`;
}
