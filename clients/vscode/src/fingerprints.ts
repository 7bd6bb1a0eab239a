// Tells the server what this side's copy of a file holds, so that it can warn if the program has
// other code. It cannot read that copy from another machine.

import { readFileSync } from "node:fs";
import type * as vscode from "vscode";
import type { Message } from "./remote/messages";

interface Source {
  path?: string;
  fingerprint?: string;
}

export function fingerprintOfFile(path: string): string | undefined {
  try {
    return fingerprintOf(readFileSync(path));
  } catch {
    return undefined; // Then the editor has no lines to show either.
  }
}

/** As docs/protocol.md defines it. Latin-1 keeps each byte as it is. */
export function fingerprintOf(contents: Buffer): string {
  const bytes = contents.toString("latin1");
  let hash = 0xcbf29ce484222325n;
  for (const byte of bytes.replace(/^\xef\xbb\xbf|\r(?=\n)/g, "")) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(byte.charCodeAt(0))) * 0x100000001b3n);
  }
  return hash.toString(16);
}

export const fingerprints: vscode.DebugAdapterTrackerFactory = {
  createDebugAdapterTracker(session) {
    const told = new Set<string>();
    const describe = (path: string): Source => ({ path, fingerprint: fingerprintOfFile(path) });
    return {
      onWillReceiveMessage({ command, arguments: given }: Message) {
        const source = given?.source as Source | undefined;
        if (command === "setBreakpoints" && source?.path) {
          Object.assign(source, describe(source.path));
        }
      },
      // A step can lead into a file that has no breakpoint, or was edited since it got one.
      onDidSendMessage({ command, body }: Message) {
        const frames = (body?.stackFrames ?? []) as { source?: Source; line: number }[];
        for (const { source, line } of command === "stackTrace" ? frames : []) {
          if (source?.path && !told.has(source.path)) {
            told.add(source.path);
            const question = { source: describe(source.path), line };
            session.customRequest("breakpointLocations", question).then(undefined, () => undefined);
          }
        }
      },
    };
  },
};
