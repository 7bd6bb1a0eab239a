// A link straight to a program's port, for a machine that has no moonstep-cli.

import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { getSystemErrorMap } from "node:util";
import { completeMappings, completePath } from "./paths";
import type { Link, LinkHandlers } from "./relay";
import { startsLikeTls, TlsClient } from "./tls";

const CONNECT_MILLISECONDS = 20_000;
const KEEP_ALIVE_MILLISECONDS = 10_000;
const [TOKEN_LENGTH, TOKEN_VARIETY] = [32, 4];
const FLAGS = new Map<unknown, boolean>([
  ["true", true],
  ["false", false],
]);

export interface Address {
  host: string;
  port: number;
}

/** Reads PORT, HOST:PORT or [IPV6]:PORT. */
export function parseAddress(text: string): Address | undefined {
  const [, bracketed, name, digits] = /^(?:\[(\S+)\]:|([^\s:]*):)?(\d+)$/.exec(text.trim()) ?? [];
  const port = Number(digits);
  const host = bracketed ?? (name || "localhost");
  return port > 0 && port <= 0xffff ? { host, port } : undefined;
}

/** The server's own rule. A weak key could be guessed from the first message that is sent. */
export function tokenProblem(token: string): string | undefined {
  return token.length < TOKEN_LENGTH || new Set(token).size < TOKEN_VARIETY
    ? `the token is too weak: it needs at least ${TOKEN_LENGTH} random characters`
    : undefined;
}

export function tokenFromEnvironment(): string | undefined {
  const { MOONSTEP_TOKEN: token, MOONSTEP_TOKEN_FILE: file } = process.env;
  if (!file) {
    return token;
  }
  const saved = readFileSync(file, "utf8").trim();
  if (!saved || (token && token !== saved)) {
    throw new Error(`${file} is empty, or holds another token than MOONSTEP_TOKEN`);
  }
  return saved;
}

/** The server takes settings only in their exact form, which moonstep-cli otherwise gives them. */
function prepare(typed: Record<string, unknown>): Record<string, unknown> {
  const settings: typeof typed = { skipLibraries: true, ...typed };
  for (const name of ["stopOnEntry", "record", "mirrorOutput", "rawValues", "skipLibraries"]) {
    settings[name] = FLAGS.get(settings[name]) ?? settings[name];
  }
  for (const name of ["recordLimit", "stopTimeout"]) {
    settings[name] = Number(typed[name]) || typed[name];
  }
  settings.cwd = completePath(typed.cwd, typed);
  settings.skipFiles = [typed.skipFiles ?? []].flat();
  settings.pathMappings = completeMappings(typed);
  return settings;
}

/** A name with several addresses gives an error that has a code, and no number. */
function describe({ code, message }: NodeJS.ErrnoException): string {
  const known = Array.from(getSystemErrorMap().values()).find(([name]) => name === code);
  return known?.[1] ?? (code === "ENOTFOUND" ? "there is no such host" : message);
}

/** A token selects TLS. Neither end ever falls back from it. */
export function openPort({ host, port }: Address, token: string, handlers: LinkHandlers): Link {
  const socket = connect({ host, port, noDelay: true, autoSelectFamily: true });
  let [isConnected, isFirst] = [false, true];
  const fail = (reason: string) => {
    handlers.closed(reason);
    socket.destroy();
  };
  const weakness = token && tokenProblem(token);
  if (weakness) {
    fail(weakness);
  }
  const tls = token && !weakness ? new TlsClient(token, (wire) => socket.write(wire)) : undefined;
  socket.setTimeout(CONNECT_MILLISECONDS, () => {
    fail(`${host}:${port} does not answer`);
  });
  socket.on("connect", () => {
    isConnected = true;
    socket.setKeepAlive(true, KEEP_ALIVE_MILLISECONDS);
  });
  socket.on("data", (bytes) => {
    try {
      if (isFirst && tls && !startsLikeTls(bytes)) {
        throw new Error("the server has no token, and the client has one");
      }
      if (isFirst) {
        socket.setTimeout(0);
      }
      isFirst = false;
      handlers.received(tls ? tls.receive(bytes) : bytes);
    } catch (error) {
      fail((error as Error).message);
    }
  });
  socket.on("error", (error) => {
    fail(`${isConnected ? "" : `cannot connect to ${host}:${port}: `}${describe(error)}`);
  });
  socket.on("close", () => {
    handlers.closed();
  });
  return {
    write: (bytes) => {
      if (tls) {
        tls.send(bytes);
      } else {
        socket.write(bytes);
      }
    },
    close: () => socket.destroy(),
    prepare,
    reachesAdapter: false,
  };
}
