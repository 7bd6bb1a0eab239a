// A link straight to a program's port, for a machine that has no moonstep-cli.

import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { getSystemErrorMap } from "node:util";
import { completeMappings, completePath } from "./paths";
import type { Link, LinkHandlers } from "./relay";

const CONNECT_MILLISECONDS = 20_000;
const KEEP_ALIVE_MILLISECONDS = 10_000;
const TOKEN_NEEDS_CLI =
  "A token needs moonstep-cli on this machine. Install Moonstep or the extension's package for " +
  'this system, or attach from the far side with "via": "ssh HOST".';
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

/**
 * Desktop VS Code's TLS library takes no pre-shared key in TLS 1.3, so this link is in clear. A
 * user who has a token expects the server to prove itself, and is refused.
 */
export function openPort({ host, port }: Address, token: string, handlers: LinkHandlers): Link {
  if (token) {
    throw new Error(TOKEN_NEEDS_CLI);
  }
  const socket = connect({ host, port, noDelay: true, autoSelectFamily: true });
  let isConnected = false;
  const fail = (reason: string) => {
    handlers.closed(reason.includes("needs its token") ? TOKEN_NEEDS_CLI : reason);
    socket.destroy();
  };
  socket.setTimeout(CONNECT_MILLISECONDS, () => {
    fail(`${host}:${port} does not answer`);
  });
  socket.on("connect", () => {
    isConnected = true;
    socket.setKeepAlive(true, KEEP_ALIVE_MILLISECONDS);
  });
  socket.once("data", () => socket.setTimeout(0));
  socket.on("data", (bytes) => {
    try {
      handlers.received(bytes);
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
    write: (bytes) => socket.write(bytes),
    close: () => socket.destroy(),
    prepare,
    reachesAdapter: false,
  };
}
