// What the three wire formats share. Each has `events` (streamed), `whole` (not streamed) and `history`.

/** Stands among a reply's events where the model falls silent. */
export class Pause {
  constructor(milliseconds) {
    this.milliseconds = milliseconds;
  }
}

/** Stands among a reply's events after its last piece of content. A dropped connection ends here. */
export const END_OF_CONTENT = Symbol("end of content");

/** A list is taken as the pieces themselves. No piece splits a character. */
export function pieces(text, size) {
  if (Array.isArray(text)) return text;
  const characters = [...text];
  const step = size ?? characters.length;
  const result = [];
  for (let at = 0; at < characters.length; at += step) result.push(characters.slice(at, at + step).join(""));
  return result;
}

/** One event for each piece of a call's arguments, with the call's pause after the first. */
export function* argumentEvents(call, eventOf) {
  for (const [position, piece] of pieces(call.arguments, call.pieceSize).entries()) {
    yield eventOf(piece);
    if (position === 0 && call.pauseMs) yield new Pause(call.pauseMs);
  }
}

export function textOf(content) {
  if (Array.isArray(content)) return content.map(textOf).join("\n");
  return typeof content === "string" ? content : textOf(content?.text ?? content?.content ?? "");
}
