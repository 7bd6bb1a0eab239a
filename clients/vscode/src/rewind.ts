// Recording and hot reload, for which the protocol has no requests of its own.

import { basename } from "node:path";
import * as vscode from "vscode";
import type { Configuration } from "./configuration";

const NOTICE_MILLISECONDS = 5000;

export async function setRecording(enabled: boolean): Promise<void> {
  const session = vscode.debug.activeDebugSession;
  if (session?.type === "moonstep") {
    const limit = (session.configuration as Configuration).recordLimit;
    const recordLimit = limit === undefined ? undefined : Number(limit);
    await session.customRequest("moonstep/record", { enabled, recordLimit });
    const notice = enabled ? "$(record) Recording from here on" : "Recording stopped";
    vscode.window.setStatusBarMessage(notice, NOTICE_MILLISECONDS);
  }
}

interface ReloadReport {
  leftOut: { name: string; line: number; reason: string }[];
}

async function reload(session: vscode.DebugSession, document: vscode.TextDocument): Promise<void> {
  const file = basename(document.fileName);
  const request = { source: { path: document.fileName }, text: document.getText() };
  try {
    const { leftOut } = (await session.customRequest("moonstep/reload", request)) as ReloadReport;
    vscode.window.setStatusBarMessage(`$(sync) Reloaded ${file}`, NOTICE_MILLISECONDS);
    if (leftOut.length > 0) {
      const reasons = leftOut
        .map(({ name, line, reason }) => `${name}, line ${String(line)}: ${reason}`)
        .join("; ");
      void vscode.window.showWarningMessage(`Part of ${file} was not reloaded. ${reasons}`);
    }
  } catch (error) {
    const message = (error as Error).message.replace(/^.*?:(\d+): /, "line $1: ");
    // Saving a file that the program does not use is no mistake.
    if (!message.includes("is not loaded")) {
      void vscode.window.showWarningMessage(`${file} was not reloaded: ${message}`);
    }
  }
}

/** An automatic save does not count, since it would put half-typed code into a live program. */
export function reloadOnSave(): vscode.Disposable {
  const sessions = new Set<vscode.DebugSession>();
  const savedByHand = new WeakMap<vscode.TextDocument, boolean>();
  return vscode.Disposable.from(
    vscode.debug.onDidStartDebugSession((session) => {
      const { noDebug, reloadOnSave = true } = session.configuration as Configuration;
      if (session.type === "moonstep" && reloadOnSave && !noDebug) {
        sessions.add(session);
      }
    }),
    vscode.debug.onDidTerminateDebugSession((session) => sessions.delete(session)),
    vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
      savedByHand.set(document, reason === vscode.TextDocumentSaveReason.Manual);
    }),
    vscode.workspace.onDidSaveTextDocument(async (document) => {
      if (document.languageId === "lua" && savedByHand.get(document)) {
        await Promise.all(Array.from(sessions, (session) => reload(session, document)));
      }
    }),
  );
}
