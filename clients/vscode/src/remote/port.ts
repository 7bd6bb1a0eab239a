// A link straight to a program's port, for a machine that has no moonstep-cli.

import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { connect, type Socket } from "node:net";
import * as tls from "node:tls";
import { getSystemErrorMap } from "node:util";
import { completeMappings, completePath } from "./paths";
import type { Link, LinkHandlers } from "./relay";

const CONNECT_MILLISECONDS = 20_000;
const KEEP_ALIVE_MILLISECONDS = 10_000;
/** A server with no token answers in clear, which is no TLS record. */
const TOKEN_FAILURES: [RegExp, string][] = [
  [/bad.record.mac/i, "wrong token: the client's and the server's differ"],
  [/wrong.version|packet.length/i, "the server has no token, and the client has one"],
];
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
  const known =
    TOKEN_FAILURES.find(([pattern]) => pattern.test(message)) ??
    Array.from(getSystemErrorMap().values()).find(([name]) => name === code);
  return known?.[1] ?? (code === "ENOTFOUND" ? "there is no such host" : message);
}

/**
 * Desktop VS Code's TLS library takes a pre-shared key only in TLS 1.2. The one suite has no
 * certificate, so a server that finishes the handshake has proved that it holds the token.
 */
function encrypt(socket: Socket, token: string): Socket {
  const psk = createHash("sha256").update(token).digest();
  return tls.connect({
    socket,
    maxVersion: "TLSv1.2",
    ciphers: "ECDHE-PSK-CHACHA20-POLY1305",
    pskCallback: () => ({ identity: "moonstep", psk }),
    checkServerIdentity: () => undefined,
  });
}

export function openPort({ host, port }: Address, token: string, handlers: LinkHandlers): Link {
  const wire = connect({ host, port, noDelay: true, autoSelectFamily: true });
  const socket = token ? encrypt(wire, token) : wire;
  let isConnected = false;
  const fail = (reason: string) => {
    handlers.closed(reason);
    socket.destroy();
  };
  socket.setTimeout(CONNECT_MILLISECONDS, () => {
    fail(`${host}:${port} does not answer`);
  });
  wire.on("connect", () => {
    isConnected = true;
    wire.setKeepAlive(true, KEEP_ALIVE_MILLISECONDS);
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
