// Runs moonstep-cli on the far side of a command such as `ssh HOST`. Only fixed words are added to
// that command. The user's own travel inside the protocol, where no shell reads them.

import { spawn } from "node:child_process";
import { homedir } from "node:os";
import { completeMappings } from "./paths";
import type { Link, LinkHandlers } from "./relay";

export type Via = string | string[];

const KEPT_ERRORS = 2000;
/** Longer than the far adapter needs to end a program. */
const GRACE_MILLISECONDS = 5000;
const NOT_FOUND_CODES = [126, 127];

/** As a shell splits it, but a backslash before an ordinary character stays, as on Windows. */
export function viaWords(via: Via): [string, ...string[]] {
  const piece = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(["'\\ ])|([^\s"'])/gs;
  const unquote = (_: string, single?: string, double?: string, escaped?: string, plain?: string) =>
    single ?? double?.replace(/\\(["\\])/g, "$1") ?? escaped ?? plain ?? "";
  if (typeof via === "string" && via.replace(piece, "").trim()) {
    throw new Error("'via' has a quote that is not closed");
  }
  const words: unknown =
    typeof via === "string"
      ? via
          .match(new RegExp(`(?:${piece.source})+`, "gs"))
          ?.map((word) => word.replace(piece, unquote))
          .map((word) => word.replace(/^~(?=\/|$)/, homedir))
      : via;
  if (!Array.isArray(words) || !words[0] || words.some((word) => typeof word !== "string")) {
    throw new Error("'via' must be a command, such as \"ssh HOST\"");
  }
  return words as [string, ...string[]];
}

/** Why the command ended. `code` is its exit code, or the error that kept it from starting. */
export function viaFailure(program: string, code: unknown, errors: string): string {
  if (code === "ENOENT") {
    return `cannot start ${program}: it is not on PATH`;
  }
  const reason = `${program} ended${errors.trim() ? `: ${errors.trim()}` : ""}`;
  return NOT_FOUND_CODES.includes(code as number)
    ? `${reason}. Install Moonstep on the far side, so that moonstep-cli is on its PATH`
    : reason;
}

export function openVia(via: Via, token: string, handlers: LinkHandlers): Link {
  const [program, ...words] = viaWords(via);
  const child = spawn(program, [...words, "moonstep-cli", "adapter"], { windowsHide: true });
  let errors = "";
  const close = () => {
    child.stdin.end();
    setTimeout(() => child.kill(), GRACE_MILLISECONDS).unref();
  };
  child.stdin.on("error", () => undefined); // The end of the command tells more.
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-KEPT_ERRORS);
  });
  child.stdout.on("data", (bytes: Buffer) => {
    try {
      handlers.received(bytes);
    } catch (error) {
      handlers.closed(`${(error as Error).message}; the far side's shell must print nothing`);
      child.stdout.destroy();
      close();
    }
  });
  child.on("error", ({ code, message }: NodeJS.ErrnoException) => {
    handlers.closed(viaFailure(program, code, message));
  });
  child.on("close", (code) => {
    handlers.closed(viaFailure(program, code, errors));
  });
  return {
    write: (bytes) => child.stdin.write(bytes),
    close,
    prepare: (settings) => ({
      ...settings,
      via: undefined,
      pathMappings: completeMappings(settings),
      remoteEditor: { token: token || undefined },
    }),
    reachesAdapter: true,
  };
}
