// Finds where Lua text names a variable or a field of one. Needs nothing of VS Code.

import { CLOSERS, isName, OPENERS, tokenize } from "./lexer";

export interface Mention {
  /** The offsets of the last name, and of the start of the whole path. */
  start: number;
  end: number;
  pathStart: number;
  /** What gives the value: `a`, `a.b`, `a[1].c`, and `a.method` for `a:method`. */
  path: string;
  isCalled: boolean;
}

/** A field of what only a call can give, as in `f().x`, is left out. */
export function findMentions(source: string): Mention[] {
  const tokens = tokenize(source);
  const mentions: Mention[] = [];
  /** The path that ends at each token, if any does. */
  const paths: (Mention | undefined)[] = [];
  const open: number[] = [];
  const textAt = (index: number) => tokens[index]?.text ?? "";

  tokens.forEach(({ text, start }, index) => {
    const end = start + text.length;
    const before = textAt(index - 1);
    if (OPENERS.has(text)) {
      open.push(index);
    } else if (CLOSERS.has(text)) {
      const opener = open.pop() ?? 0;
      const table = text === "]" ? paths[opener - 1] : undefined;
      if (table) {
        paths[index] = { ...table, path: table.path + source.slice(tokens[opener]?.start, end) };
      }
    } else if (isName(text)) {
      const isKey = textAt(open.at(-1) ?? -1) === "{" && textAt(index + 1) === "=";
      const isLabel = before === "goto" || (before === "::" && textAt(index + 1) === "::");
      const name = { start, end, isCalled: /^[({"']/.test(textAt(index + 1)) };
      const table = paths[index - 2];
      if (before === "." || before === ":") {
        paths[index] = table && { ...table, ...name, path: `${table.path}.${text}` };
      } else if (!isKey && !isLabel) {
        paths[index] = { ...name, pathStart: start, path: text };
      }
      if (paths[index]) {
        mentions.push(paths[index]);
      }
    }
  });
  return mentions;
}
