// Captures. VS Code knows no such breakpoint, so each is a logpoint with one particular message.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import * as vscode from "vscode";
import type { Message } from "./remote/messages";
import { download, type SnapshotState } from "./snapshots";

const CAPTURE_MESSAGE = "Moonstep: capture a snapshot";

interface Place {
  logMessage?: string;
  capture?: boolean;
}

export async function addCapture(): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) {
    return;
  }
  const start = new vscode.Position(editor.selection.active.line, 0);
  const place = new vscode.Location(editor.document.uri, start);
  const condition = await vscode.window.showInputBox({
    title: "Capture a Snapshot Here",
    prompt: "A condition, or nothing to capture the next time that this line runs",
  });
  if (condition !== undefined) {
    const breakpoint = new vscode.SourceBreakpoint(place, true, condition, "", CAPTURE_MESSAGE);
    vscode.debug.addBreakpoints([breakpoint]);
  }
}

async function offer(path: string): Promise<void> {
  if (await vscode.window.showInformationMessage(`Saved ${basename(path)}.`, "Open")) {
    await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path));
  }
}

export class Captures implements vscode.DebugAdapterTrackerFactory {
  /** The files that are being written, which do not exist yet. */
  private readonly unfinished = new Set<string>();

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    return {
      onWillReceiveMessage({ command, arguments: given }: Message) {
        const places = (command === "setBreakpoints" ? (given?.breakpoints ?? []) : []) as Place[];
        for (const place of places.filter(({ logMessage }) => logMessage === CAPTURE_MESSAGE)) {
          place.capture = true;
        }
      },
      onDidSendMessage: ({ event, body }: Message) => {
        if (event === "moonstep/captured") {
          const capture = { threadId: Number(body?.threadId), captureId: body?.captureId };
          void this.save(session, capture);
        }
      },
    };
  }

  private choosePath(folder: string): string {
    for (let count = 1; ; count++) {
      const path = join(folder, `capture-${String(count)}.moonstep`);
      if (!existsSync(path) && !this.unfinished.has(path)) {
        return path;
      }
    }
  }

  private async save(session: vscode.DebugSession, capture: SnapshotState): Promise<void> {
    const path = this.choosePath(session.workspaceFolder?.uri.fsPath ?? homedir());
    this.unfinished.add(path);
    try {
      await download(session, path, capture);
      void offer(path);
    } catch (problem) {
      const cancel = { ...capture, cancel: true };
      session.customRequest("moonstep/readSnapshot", cancel).then(undefined, () => undefined);
      if (!(problem instanceof vscode.CancellationError)) {
        void vscode.window.showErrorMessage(`The capture is not saved: ${String(problem)}`);
      }
    } finally {
      this.unfinished.delete(path);
    }
  }
}
