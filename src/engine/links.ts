/** An image, `![a](a)`, does not count: its `!` would stay in the path. */
const LINK = /(?<!!)\[([^[\]]{1,1024})\]\(((?:[^()]|\([^()]{0,64}\)){1,1024})\)/g;
/** One slash is enough, because Claude Code normalises a path before hooks see it. */
const WEB_SCHEME = /^https?:\/\/?/i;

function decoded(target: string): string {
  try {
    return decodeURI(target);
  } catch {
    return target;
  }
}

function agree(text: string, target: string): boolean {
  // Without a scheme or a dot, `[id](id)` could be a folder of a web framework.
  if (text === target) return /[./]/.test(text);
  const bare = target.replace(WEB_SCHEME, "").replace(/^file:(?:\/\/)?/i, "");
  // An autolinker takes `README.md` for a host name, and may lower its case.
  const forms = WEB_SCHEME.test(target) ? [text, text.toLowerCase()] : [text];
  return [bare, decoded(bare)].some((found) => forms.some((form) => found === form || found === `${form}/`));
}

/** Replaces each Markdown link whose text and target agree by its text. A link that is a word of a sentence stays. */
export function withoutAutolinks(path: string): string {
  const startsAsPath = /^[^\s[]*[/\\]/.test(path);
  return path.replace(LINK, (link, text: string, target: string, at: number) => {
    const end = at + link.length;
    const isWord = /\s/.test(path.charAt(at - 1)) || /^[.,;:!?]?\s+\S/.test(path.slice(end, end + 8));
    return agree(text, target) && (!isWord || (startsAsPath && WEB_SCHEME.test(target))) ? text : link;
  });
}
