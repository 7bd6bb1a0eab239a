// Finds which local variable a name means at each place in Lua text. Needs nothing of VS Code.

import { CLOSERS, isName, OPENERS, tokenize } from "./lexer";

export interface Local {
  name: string;
  /** The offset of its name where it is declared. */
  start: number;
  /** The offsets between which it is in scope. */
  from: number;
  to: number;
  /** Its value comes from `require`, or is one of the libraries. */
  isLibrary: boolean;
}

/** The global tables of Lua, LuaJIT and the common hosts. */
export const LIBRARIES = new Set(
  `_G _ENV coroutine debug io math os package string table utf8 bit bit32 ffi jit love ngx
   vim`.split(/\s+/),
);

interface Block {
  locals: Local[];
  /** Those whose scope begins after their statement, or at their loop's `do`. */
  waiting: Local[];
  isInLoopHeader?: boolean;
  /** A `repeat` block lasts through its condition. */
  isInCondition?: boolean;
}

function endsValue(text: string): boolean {
  return isName(text) || /^(?:[\d"')\]}]|\[.|(?:end|nil|true|false|\.\.\.)$)/s.test(text);
}

function startsStatement(before: string, text: string): boolean {
  const isWord = /^[A-Za-z_]/.test(text) && text !== "and" && text !== "or";
  return text === ";" || text === "::" || (isWord && endsValue(before));
}

/** In the order in which their scopes begin. */
export function findLocals(source: string): Local[] {
  const tokens = tokenize(source);
  const textAt = (index: number) => tokens[index]?.text ?? "";
  const found: Local[] = [];
  const outer: Block[] = [];
  let block: Block = { locals: [], waiting: [] };

  const declare = (index: number, name = textAt(index)): Local => {
    return { name, start: tokens[index]?.start ?? 0, from: 0, to: Infinity, isLibrary: false };
  };
  const begin = (locals: Local[], offset: number) => {
    for (const local of locals) {
      local.from = offset;
      block.locals.push(local);
      found.push(local);
    }
  };
  const end = (offset: number) => {
    for (const local of block.locals.splice(0)) {
      local.to = offset;
    }
  };
  const leave = (offset: number) => {
    end(offset);
    block = outer.pop() ?? block;
  };
  /** Reads `a, b <const>, c`, and gives the index of the token after it. */
  const readNames = (first: number, names: Local[]): number => {
    let index = first;
    while (isName(textAt(index))) {
      names.push(declare(index));
      index += textAt(index + 1) === "<" ? 4 : 1;
      if (textAt(index) !== ",") {
        break;
      }
      index++;
    }
    return index;
  };

  for (let index = 0; index < tokens.length; index++) {
    const [text, start] = [textAt(index), tokens[index]?.start ?? 0];
    if (startsStatement(textAt(index - 1), text) && block.isInCondition) {
      leave(start - 1);
    }
    if (startsStatement(textAt(index - 1), text) && !block.isInLoopHeader) {
      begin(block.waiting.splice(0), start);
    }
    if (text === "local" && textAt(index + 1) === "function") {
      begin([declare(index + 2)], start);
    } else if (text === "local" || text === "for") {
      index = readNames(index + 1, block.waiting) - 1;
      block.isInLoopHeader = text === "for";
      const [first] = block.waiting;
      const value = textAt(index + 2);
      if (textAt(index + 1) !== "=" && text === "local") {
        begin(block.waiting.splice(0), tokens[index + 1]?.start ?? source.length);
      } else if (first && text === "local") {
        first.isLibrary = value === "require" || (LIBRARIES.has(value) && value === first.name);
      }
    } else if (text === "else" || text === "elseif") {
      end(start);
    } else if (text === "until") {
      block.isInCondition = true;
    } else if (CLOSERS.has(text)) {
      leave(start);
    } else if (OPENERS.has(text)) {
      const names = text === "do" && block.isInLoopHeader ? block.waiting.splice(0) : [];
      block.isInLoopHeader &&= text !== "do";
      if (text === "function") {
        let open = index + 1;
        for (; isName(textAt(open)) || /^[.:]$/.test(textAt(open)); open++) {
          names.push(...(textAt(open) === ":" ? [declare(open, "self")] : []));
        }
        readNames(open + 1, names);
      }
      outer.push(block);
      block = { locals: [], waiting: [] };
      begin(names, start + 1);
    }
  }
  return found;
}

/** The locals of that name that are in scope at the offset, innermost first. */
export function localsAt(locals: Local[], name: string, offset: number): Local[] {
  const isVisible = (each: Local) => each.name === name && each.from <= offset && offset <= each.to;
  return locals.filter(isVisible).reverse();
}

/** The local that the name at `start` declares or uses, unless it is a global. */
export function localNamed(locals: Local[], name: string, start: number): Local | undefined {
  return locals.find((local) => local.start === start) ?? localsAt(locals, name, start)[0];
}
