// Finds the tests in a busted spec, and the filter that selects each. Needs nothing of VS Code.

import { CLOSERS, OPENERS, tokenize } from "./lexer";

const GROUPS = new Set(["describe", "context", "insulate", "expose"]);
const TESTS = new Set(["it", "spec", "test"]);

export interface Spec {
  start: number;
  isGroup: boolean;
  /** A Lua pattern for its full name, in which busted joins the names around it with spaces. */
  filter: string;
}

/** Any text fits in place of an escape, and of a name that is computed. */
function namePattern(literal: string, after: string): string {
  const match = /^(?:["'](.*).|\[=*\[\n?(.*?)\]=*\])$/s.exec(literal);
  if (!match) {
    return ".*";
  }
  const pieces = match[1]?.split(/\\(?:\d{1,3}|x..|u\{\w*\}|z\s*|.)/s) ?? [match[2] ?? ""];
  const pattern = pieces.map((piece) => piece.replace(/[$%()*+.?[\]^-]/g, "%$&")).join(".*");
  return after === "," ? pattern : `${pattern}.*`;
}

export function findSpecs(source: string): Spec[] {
  const tokens = tokenize(source);
  const textAt = (index: number) => tokens[index]?.text ?? "";
  const specs: Spec[] = [];
  /** For each open bracket or block, the name of the group whose call it is. */
  const open: (string | undefined)[] = [];
  tokens.forEach(({ text }, index) => {
    const callee = text === "(" ? tokens[index - 1] : undefined;
    const isGroup = GROUPS.has(callee?.text ?? "");
    const isPlainCall = ![".", ":", "function"].includes(textAt(index - 2));
    if (callee && isPlainCall && (isGroup || TESTS.has(callee.text))) {
      open.push(namePattern(textAt(index + 1), textAt(index + 2)));
      const name = open.filter((each) => each !== undefined).join(" ");
      specs.push({ start: callee.start, isGroup, filter: `^${name}${isGroup ? " " : "$"}` });
    } else if (OPENERS.has(text)) {
      open.push(undefined);
    } else if (CLOSERS.has(text)) {
      open.pop();
    }
  });
  return specs;
}
