// Snapshots: saving one from a session, and debugging one when its file is opened.

import { randomBytes } from "node:crypto";
import { open, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";

const POLL_MILLISECONDS = 5;
const SIZE_LIMIT = 4 * 2 ** 30;
export const FILTERS = { "Moonstep snapshot": ["moonstep"] };

export interface SnapshotState {
  threadId: number;
  subject?: string;
}

interface Part {
  data: string;
  percentage: number;
  done: boolean;
}

/** Without a state whose snapshot has begun, it begins one. */
export async function* receive(
  session: vscode.DebugSession,
  begun: SnapshotState | undefined,
  cancellation: vscode.CancellationToken,
) {
  const state = begun ?? ((await session.customRequest("moonstep/snapshot", {})) as SnapshotState);
  let isDone = false;
  try {
    while (!isDone) {
      if (cancellation.isCancellationRequested) {
        throw new vscode.CancellationError();
      }
      const part = (await session.customRequest("moonstep/readSnapshot", state)) as Part;
      isDone = part.done;
      yield part;
      if (!part.data) {
        await setTimeout(POLL_MILLISECONDS);
      }
    }
  } finally {
    if (!isDone) {
      const cancelling = session.customRequest("moonstep/readSnapshot", { ...state, cancel: true });
      cancelling.then(undefined, () => undefined);
    }
  }
}

/** The file is private, and appears whole or not at all. */
export async function write(
  path: string,
  parts: AsyncIterable<Part>,
  report: (step: number) => void,
) {
  const unfinished = join(dirname(path), `.moonstep-${randomBytes(8).toString("hex")}`);
  const file = await open(unfinished, "wx", 0o600);
  try {
    let [shown, size] = [0, 0];
    for await (const { data, percentage } of parts) {
      const bytes = Buffer.from(data, "base64");
      size += bytes.length;
      if (size > SIZE_LIMIT) {
        throw new Error("the snapshot would be larger than its limit");
      }
      await file.appendFile(bytes);
      report(percentage - shown);
      shown = percentage;
    }
    await file.datasync();
    await file.close();
    await rename(unfinished, path);
  } finally {
    await file.close();
    await rm(unfinished, { force: true });
  }
}

/** Takes a new snapshot, unless `capture` names one that has been taken. */
export async function download(
  session: vscode.DebugSession,
  path: string,
  capture?: SnapshotState,
) {
  const title = `Saving ${basename(path)}`;
  await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title, cancellable: true },
    (progress, cancellation) =>
      write(path, receive(session, capture, cancellation), (increment) => {
        progress.report({ increment });
      }),
  );
}

export async function saveSnapshot(chosen?: vscode.Uri): Promise<void> {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== "moonstep") {
    return;
  }
  const folder = session.workspaceFolder?.uri;
  const defaultUri = folder && vscode.Uri.joinPath(folder, "state.moonstep");
  const file =
    chosen instanceof vscode.Uri
      ? chosen
      : await vscode.window.showSaveDialog({ defaultUri, filters: FILTERS });
  if (file) {
    await download(session, file.fsPath);
  }
}

/** The file has nothing to show in a tab, so its tab gives way to a session. */
export const snapshotEditor: vscode.CustomReadonlyEditorProvider = {
  openCustomDocument: (uri) => ({ uri, dispose: () => undefined }),

  resolveCustomEditor({ uri }, panel) {
    const name = basename(uri.fsPath);
    const configuration = { type: "moonstep", request: "launch", name, snapshot: uri.fsPath };
    const close = () => {
      panel.dispose();
    };
    vscode.debug
      .startDebugging(vscode.workspace.getWorkspaceFolder(uri), configuration)
      .then(close, close);
  },
};
