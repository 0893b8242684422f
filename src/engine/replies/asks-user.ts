// Tells whether prose waits for the user. A wrong yes only leaves the reply as the bare host would, so the signs are broad.

const QUESTION_MARK = /\?(?=[\s"'”’)*_]|$)|[？¿؟]/;
const ADDRESSES_USER =
  /\b(?:(?:shall|should|may|can) (?:I|we)|(?:do|would|could|can|will|are|did) you|if you|(?:once|when|until|after) you|(?:tell|give|send) me|let me know|please|yes (?:or|\/) no|y\/n|yes\/no|(?:your|for|awaiting|pending|needs?) (?:approval|confirmation|permission|go-ahead)|your (?:answer|reply|choice|decision|input)|bitte|veuillez|por favor)\b|请(?!求)|吗|是否|ください|주세요|пожалуйста/i;
/** How a last sentence starts when it tells the user to do something, or asks without a question mark. */
const PROMPT =
  /(?:^|[.!:\n])[\s*_#>-]{0,8}(?:reply|respond|answer|enter|type|paste|choose|select|pick|confirm|approve|provide|specify|press|say|your|which|what|where|who|how)\b[^.!\n]{0,200}[.!]?$/i;

export function asksUser(prose: string): boolean {
  return QUESTION_MARK.test(prose) || ADDRESSES_USER.test(prose) || PROMPT.test(prose.trimEnd().slice(-250));
}
