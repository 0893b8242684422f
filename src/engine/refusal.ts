import type { Finding, ProblemKind } from "./types.ts";

/** Thrown by a rule that finds a fault with no safe repair. */
export class Refusal extends Error {
  constructor(readonly findings: Finding[]) {
    super(findings[0]?.detail);
  }
}

export function refuse(kind: ProblemKind, detail: string): never {
  throw new Refusal([{ kind, path: "", detail }]);
}

export function cutOff(otherCause?: string): Finding {
  const detail = `the text is cut off before its end${otherCause ? `. ${otherCause}` : ""}`;
  return { kind: "cut-off", path: "", detail };
}

export function refuseCutOff(otherCause?: string): never {
  throw new Refusal([cutOff(otherCause)]);
}

/** Gives `undefined` in place of a refusal, for a rule that leaves a value alone if it cannot read it. */
export function unlessRefused<T>(attempt: () => T): T | undefined {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

export function refuseDuplicate(key: string): never {
  refuse("syntax", `the key ${JSON.stringify(key.slice(0, 60))} appears twice. Send it once`);
}
