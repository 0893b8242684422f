const FROM_MODEL = ["said", "reasoning", "call"];

const textsOf = (entries) => entries.map(({ text }) => text).join("\n");

/** What the host sent after the first entry, up to the model's next turn. */
function answerIn(entries) {
  const rest = entries.slice(entries.findIndex(({ kind }) => !FROM_MODEL.includes(kind)));
  const end = rest.findIndex(({ kind }) => FROM_MODEL.includes(kind));
  return textsOf(end < 0 ? rest : rest.slice(0, end));
}

/** What the model was sent, read from the last request of each script. */
export function conversation(requests) {
  const history = ["main", "subagent"].flatMap(
    (script) => requests.findLast((request) => request.script === script)?.history ?? [],
  );
  const ofKind = (...kinds) => history.filter(({ kind }) => kinds.includes(kind));
  return {
    history,
    heard: textsOf(ofKind("heard", "result")),
    said: textsOf(ofKind("said")),
    /** Each call as the host remembers it: `{id, name, arguments}`. */
    calls: ofKind("call"),
    /** Everything since the model's last turn. */
    lastReply: textsOf(history.slice(history.findLastIndex(({ kind }) => FROM_MODEL.includes(kind)) + 1)),
    /** Everything between the turn that holds this call and the model's next turn. */
    replyTo(id) {
      const isIt = (entry) => entry.kind === "call" && entry.id === id;
      // A call that the proxy stopped is only in the proxy's own requests.
      const seen = [history, ...requests.map((request) => request.history)].find((each) => each.some(isIt));
      if (!seen) throw new Error(`the model never saw call ${id} again`);
      return answerIn(seen.slice(seen.findIndex(isIt)));
    },
  };
}

/** What a request holds since the model's last turn. It is empty if the request never came. */
export const heardIn = (request) => (request ? conversation([request]).lastReply : "");
