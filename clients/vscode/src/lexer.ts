// Splits Lua text into tokens, even while it is half typed. Needs nothing of VS Code.

const TOKEN = new RegExp(
  [
    /(?:--)?\[(=*)\[[^]*?(?:\]\1\]|$)/, // A long string or comment.
    /--.*/,
    /"(?:\\z\s*|\\\r?[^]|[^"\\\n])*"?/,
    /'(?:\\z\s*|\\\r?[^]|[^'\\\n])*'?/,
    /\d[\w.]*|\w+|\.\.+|::|[=~<>]=|\S/,
  ]
    .map((pattern) => pattern.source)
    .join("|"),
  "g",
);
const KEYWORDS = new Set(
  `and break do else elseif end false for function goto if in local nil not or repeat return then
   true until while`.split(/\s+/),
);
export const OPENERS = new Set(["{", "(", "[", "function", "do", "if", "repeat"]);
export const CLOSERS = new Set(["}", ")", "]", "end", "until"]);

export interface Token {
  text: string;
  start: number;
}

export function tokenize(text: string): Token[] {
  const tokens = Array.from(text.matchAll(TOKEN), (match) => ({
    text: match[0],
    start: match.index,
  }));
  return tokens.filter((token) => !token.text.startsWith("--"));
}

export function isName(text: string): boolean {
  return /^[A-Za-z_]/.test(text) && !KEYWORDS.has(text);
}
