// What holds the memory, and what keeps a value alive. moonstep-cli works both out from a snapshot.

import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { cliPath, runCli } from "./cli";
import { FILTERS, receive, type SnapshotState, write } from "./snapshots";

type Progress = vscode.Progress<{ increment?: number; message?: string }>;

/** What the menu of the Variables view passes. */
export interface VariableRow {
  variable?: { evaluateName?: string };
}

interface Question {
  title: string;
  arguments: object;
  earlier?: string;
}

/** Saving the state counts as one half of the progress, and the report as the other. */
async function analyze(
  session: vscode.DebugSession,
  words: string[],
  progress: Progress,
  cancellation: vscode.CancellationToken,
): Promise<string> {
  const program = cliPath(session.workspaceFolder);
  const running = promisify(execFile)(program, ["heap", ...words], { windowsHide: true });
  const listener = cancellation.onCancellationRequested(() => running.child.kill());
  let shown = 0;
  running.child.stderr?.on("data", (text: string) => {
    const percentage = Number(/^Analyzing: (\d+)%/.exec(text)?.[1] ?? shown);
    progress.report({ increment: (percentage - shown) / 2 });
    shown = percentage;
  });
  try {
    return (await running).stdout;
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string };
    throw cancellation.isCancellationRequested
      ? new vscode.CancellationError()
      : new Error(/^moonstep-cli: (.*)/m.exec(stderr ?? "")?.[1] ?? message);
  } finally {
    listener.dispose();
  }
}

async function answer(question: Question): Promise<void> {
  const session = vscode.debug.activeDebugSession;
  if (session?.type !== "moonstep" || !(await runCli(["--version"], session.workspaceFolder))) {
    return;
  }
  const { title, earlier } = question;
  const location = vscode.ProgressLocation.Notification;
  const folder = await mkdtemp(join(tmpdir(), "moonstep-"));
  const path = join(folder, "heap.moonstep");
  try {
    const lines = await vscode.window.withProgress(
      { location, title: "Searching the heap", cancellable: true },
      async (progress, cancellation) => {
        const { threadId, subject } = (await session.customRequest(
          "moonstep/snapshotHeap",
          question.arguments,
        )) as SnapshotState;
        await write(path, receive(session, { threadId }, cancellation), (step) => {
          progress.report({ increment: step / 2 });
        });
        const before = subject ? [`--retainers=${subject}`] : earlier ? [earlier] : [];
        return analyze(session, [...before, path], progress, cancellation);
      },
    );
    vscode.debug.activeDebugConsole.append(`${title}\n${lines}`);
    await vscode.commands.executeCommand("workbench.debug.action.focusRepl");
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function selectedState(): object {
  const selected = (vscode.debug as { activeStackItem?: { threadId: number } }).activeStackItem;
  return { threadId: selected?.threadId };
}

export function showHeap(): Promise<void> {
  return answer({ title: "What holds the memory:", arguments: selectedState() });
}

export async function showGrowth(): Promise<void> {
  const title = "The Earlier Snapshot";
  const earlier = (await vscode.window.showOpenDialog({ title, filters: FILTERS }))?.[0]?.fsPath;
  if (earlier) {
    await answer({ title: "What has grown:", arguments: selectedState(), earlier });
  }
}

export async function showRetainers(row?: VariableRow, frameId?: number): Promise<void> {
  const expression =
    row?.variable?.evaluateName ??
    (await vscode.window.showInputBox({ prompt: "An expression: what keeps its value alive?" }));
  if (expression) {
    await answer({
      title: `What keeps ${expression} alive:`,
      arguments: { ...selectedState(), frameId, expression },
    });
  }
}
