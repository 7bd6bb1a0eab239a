// Completes the paths that are the editor's own, since no other machine can.

import { homedir } from "node:os";
import { resolve } from "node:path";

type Settings = Record<string, unknown>;

/** What is no path is left for the other end to refuse. */
export function completePath(path: unknown, { workspaceFolder = "" }: Settings): unknown {
  return typeof path === "string" && !/^\w+:[/\\]/.test(path)
    ? resolve(workspaceFolder as string, path.replace(/^~(?=[/\\]|$)/, homedir))
    : path;
}

export function completeMappings(settings: Settings): object[] {
  return [settings.pathMappings ?? []].flat().map((mapping: { localRoot?: unknown }) => ({
    ...mapping,
    localRoot: completePath(mapping.localRoot, settings),
  }));
}
