// Gives a running program the files that are saved, and shows which of them it still lacks.

import { basename, isAbsolute, relative, resolve } from "node:path";
import * as vscode from "vscode";
import type { Configuration } from "./configuration";
import { fingerprintOf, fingerprintOfFile } from "./fingerprints";
import type { Message } from "./remote/messages";

const NOTICE_MILLISECONDS = 5000;
const RELOAD_ANYWAY = "Reload Anyway";

interface ReloadReport {
  leftOut: { name: string; line: number; reason: string }[];
  failures?: { threadId: number; message: string }[];
}

interface Files {
  /** All that were saved in this session. */
  saved: Set<string>;
  /** Those whose saved text the program does not have. */
  waiting: Set<vscode.TextDocument>;
  /** For each file, the fingerprints of the texts from which only the user's edits have led here. */
  lineages: Map<string, string[]>;
}

function warn(message: string): void {
  void vscode.window.showWarningMessage(message);
}

function isUnmapped({ configuration }: vscode.DebugSession, path: string): boolean {
  const { pathMappings = [], workspaceFolder = "" } = configuration as Configuration;
  const ways = [pathMappings].flat().map(({ localRoot }) => {
    return relative(resolve(workspaceFolder, localRoot), path);
  });
  return ways.length > 0 && ways.every((way) => /^\.\.([/\\]|$)/.test(way) || isAbsolute(way));
}

/** Saving a file that the program does not use is no mistake, unless it has one of that name. */
async function explainNotLoaded(session: vscode.DebugSession, path: string): Promise<void> {
  const file = basename(path);
  const { sources } = (await session.customRequest("loadedSources", {})) as {
    sources: { name?: string; path?: string; origin?: string }[];
  };
  const twin = sources.find((source) => source.name === file && !source.path);
  if (twin || isUnmapped(session, path)) {
    const other = twin?.origin ? ` The program has ${twin.origin}.` : "";
    warn(`${file} was not reloaded, since no entry of pathMappings covers it.${other}`);
  } else {
    vscode.window.setStatusBarMessage(`The program has not loaded ${file}`, NOTICE_MILLISECONDS);
  }
}

async function offerWholeFile(
  session: vscode.DebugSession,
  document: vscode.TextDocument,
  reason: string,
): Promise<void> {
  const choice = await vscode.window.showWarningMessage(
    `${basename(document.fileName)} was not reloaded: ${reason}. ` +
      `${RELOAD_ANYWAY} replaces the program's code with all of this copy.`,
    RELOAD_ANYWAY,
  );
  if (choice) {
    await reload(session, document);
  }
}

/** Gives whether there is nothing left to try. Without `editedFrom`, any text is replaced. */
async function reload(
  session: vscode.DebugSession,
  document: vscode.TextDocument,
  editedFrom?: string[],
): Promise<boolean> {
  const file = basename(document.fileName);
  const request = { source: { path: document.fileName }, text: document.getText(), editedFrom };
  try {
    const report = (await session.customRequest("moonstep/reload", request)) as ReloadReport;
    const { leftOut, failures = [] } = report;
    vscode.window.setStatusBarMessage(`$(sync) Reloaded ${file}`, NOTICE_MILLISECONDS);
    if (leftOut.length > 0) {
      const reasons = leftOut.map(({ name, line, reason }) => `${name}, line ${line}: ${reason}`);
      warn(`Part of ${file} was not reloaded. ${reasons.join("; ")}`);
    }
    if (failures.length > 0) {
      const reasons = failures.map(({ threadId, message }) => `thread ${threadId}: ${message}`);
      warn(`${file} was not reloaded in ${reasons.join("; ")}`);
    }
  } catch (error) {
    const message = (error as Error).message.replace(/^.*?:(\d+): /, "line $1: ");
    if (message.includes("the one that was edited")) {
      void offerWholeFile(session, document, message);
    } else if (message.includes("is not loaded")) {
      await explainNotLoaded(session, document.fileName);
    } else if (!message.includes("only starts workers")) {
      warn(`${file} was not reloaded: ${message}`);
      return false;
    }
  }
  return true;
}

/** A change from outside the editor, such as a checkout, starts the lineage afresh. */
function extendLineage(
  lineages: Files["lineages"],
  document: vscode.TextDocument,
  before: string | undefined,
): void {
  const { fileName } = document;
  const earlier = lineages.get(fileName) ?? [];
  const kept = earlier.at(-1) === before ? earlier : [before];
  // A reload sends UTF-8, whatever the file's own encoding is.
  const added = [fingerprintOf(Buffer.from(document.getText())), fingerprintOfFile(fileName)];
  lineages.set(
    fileName,
    [...kept, ...added].filter((fingerprint) => fingerprint !== undefined),
  );
}

export class Reloader implements vscode.DebugAdapterTrackerFactory, vscode.Disposable {
  private readonly sessions = new Map<vscode.DebugSession, Files>();
  private readonly savedByHand = new WeakMap<vscode.TextDocument, boolean>();
  private readonly overwritten = new WeakMap<vscode.TextDocument, string | undefined>();
  private readonly item = vscode.window.createStatusBarItem("moonstep.reload");
  private readonly listeners = [
    vscode.workspace.onWillSaveTextDocument(({ document, reason }) => {
      this.savedByHand.set(document, reason === vscode.TextDocumentSaveReason.Manual);
      for (const { saved } of document.languageId === "lua" ? this.sessions.values() : []) {
        saved.add(document.fileName);
        this.overwritten.set(document, fingerprintOfFile(document.fileName));
      }
    }),
    vscode.workspace.onDidSaveTextDocument((document) => this.takeSave(document)),
  ];

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }

  /** Reloads the files that wait, or else all of the open one, whatever the program runs. */
  async reloadNow(): Promise<void> {
    const open = vscode.window.activeTextEditor?.document;
    for (const [session, { waiting }] of this.sessions) {
      if (waiting.size === 0 && open) {
        await reload(session, open);
      }
      for (const document of [...waiting]) {
        await this.attempt(session, document);
      }
    }
  }

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const files: Files = { saved: new Set(), waiting: new Set(), lineages: new Map() };
    const { noDebug, request, via } = session.configuration as Configuration;
    if (!noDebug) {
      this.sessions.set(session, files);
    }
    return {
      // Unlike the end of a session, this comes also for one that failed to start.
      onWillStopSession: () => {
        if (this.sessions.get(session) === files) {
          this.sessions.delete(session);
          this.show();
        }
      },
      onDidSendMessage: ({ event, command, body }: Message) => {
        const output = event === "output" && body?.category === "console" ? body.output : "";
        const path = /^Warning: (.*) (has changed on disk|differs from the copy).*\n$/.exec(
          output as string,
        )?.[1];
        // A line in the console would outlast the reload, so the status bar tells of these files.
        if (body && path && files.saved.has(path)) {
          body.output = "";
        } else if (command === "restart" && request === "launch" && !via) {
          files.waiting.clear();
          this.show();
        }
      },
    };
  }

  /** An automatic save waits, since it would put half-typed code into a live program. */
  private async takeSave(document: vscode.TextDocument): Promise<void> {
    const before = this.overwritten.get(document);
    this.overwritten.delete(document);
    const sessions = document.languageId === "lua" ? [...this.sessions] : [];
    for (const [, { lineages }] of sessions) {
      extendLineage(lineages, document, before);
    }
    for (const [session, { waiting }] of sessions) {
      const { reloadOnSave } = session.configuration as Configuration;
      if (String(reloadOnSave) !== "false" && this.savedByHand.get(document)) {
        await this.attempt(session, document);
      } else {
        waiting.add(document);
        this.show();
      }
    }
  }

  private async attempt(session: vscode.DebugSession, document: vscode.TextDocument) {
    const { waiting, lineages } = this.sessions.get(session) ?? {};
    waiting?.delete(document);
    if (!(await reload(session, document, lineages?.get(document.fileName) ?? []))) {
      waiting?.add(document);
    }
    this.show();
  }

  private show(): void {
    const documents = [...this.sessions.values()].flatMap(({ waiting }) => [...waiting]);
    const names = [...new Set(documents)].map(({ fileName }) => basename(fileName));
    const { item } = this;
    item.name = "Moonstep reload";
    item.text = `$(sync) Reload ${names.length === 1 ? names.join() : `${names.length} files`}`;
    item.tooltip = `The program still runs the old code of ${names.join(", ")}. Click to reload.`;
    item.command = "moonstep.reload";
    item.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
    if (names.length > 0) {
      item.show();
    } else {
      item.hide();
    }
  }
}
