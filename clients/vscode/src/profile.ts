// Profiles the program of the active session, and opens the result. The extension may have no
// moonstep-cli, so it builds the .cpuprofile itself, in the same form.

import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as vscode from "vscode";
import type { Configuration } from "./configuration";

const SECONDS = 10;
const TICK_MICROSECONDS = 1000;
const PROGRESS_MILLISECONDS = 250;

interface SampledFunction {
  kind: string;
  name?: string;
  chunk?: string;
  lineDefined?: number;
  lastLineDefined?: number;
}

interface Batch {
  functions: SampledFunction[];
  samples: { stack: number[]; microseconds: number; line?: number }[];
}

interface ProfileNode {
  id: number;
  callFrame: ReturnType<typeof describe>;
  hitCount: number;
  children: number[];
  positionTicks?: { line: number; ticks: number }[];
}

function describe({ kind, name, chunk, lineDefined = 0 }: SampledFunction, folder: string) {
  const path = chunk && resolve(folder, chunk);
  return {
    functionName: kind === "C" ? `${name ?? "function"} [C]` : (name ?? ""),
    scriptId: "0",
    url: path && existsSync(path) ? path : (chunk ?? ""),
    lineNumber: chunk ? Math.max(lineDefined - 1, 0) : -1,
    columnNumber: chunk ? 0 : -1,
  };
}

class CallTree {
  readonly samples: number[] = [];
  private readonly root: ProfileNode;
  private readonly nodes = new Map<string, ProfileNode>();
  private microseconds = 0;

  constructor(private readonly folder: string) {
    this.root = this.find(undefined, { kind: "none", name: "(root)" });
  }

  /** The CPU time is laid end to end, and cut into equal ticks. */
  add({ functions, samples }: Batch): void {
    for (const { stack, microseconds, line } of samples) {
      const called = stack.flatMap((index) => functions[index] ?? []);
      const node = called.reduce((parent, each) => this.find(parent, each), this.root);
      this.microseconds += microseconds;
      while (this.samples.length * TICK_MICROSECONDS < this.microseconds) {
        this.tick(node, called.at(-1)?.chunk ? line : undefined);
      }
    }
  }

  toJSON() {
    return {
      nodes: [...this.nodes.values()],
      startTime: 0,
      endTime: this.samples.length * TICK_MICROSECONDS,
      samples: this.samples,
      timeDeltas: this.samples.map((_, index) => (index === 0 ? 0 : TICK_MICROSECONDS)),
    };
  }

  private find(parent: ProfileNode | undefined, called: SampledFunction): ProfileNode {
    const { kind, name, chunk, lineDefined, lastLineDefined } = called;
    const key = JSON.stringify([parent?.id, kind, lineDefined, lastLineDefined, chunk ?? name]);
    let node = this.nodes.get(key);
    if (!node) {
      const callFrame = describe(called, this.folder);
      node = { id: this.nodes.size + 1, callFrame, hitCount: 0, children: [] };
      this.nodes.set(key, node);
      parent?.children.push(node.id);
    }
    node.callFrame.functionName ||= name ?? "";
    return node;
  }

  private tick(node: ProfileNode, line: number | undefined): void {
    this.samples.push(node.id);
    node.hitCount++;
    const known = node.positionTicks?.find((entry) => entry.line === line);
    if (known) {
      known.ticks++;
    } else if (line) {
      (node.positionTicks ??= []).push({ line, ticks: 1 });
    }
  }
}

/** Ends when the time is up, the user cancels, or `isOver` holds. */
async function showProgress(tree: CallTree, isOver: () => boolean): Promise<void> {
  const location = vscode.ProgressLocation.Notification;
  const options = { location, title: "Profiling", cancellable: true };
  await vscode.window.withProgress(options, async (progress, token) => {
    const steps = (SECONDS * 1000) / PROGRESS_MILLISECONDS;
    for (let step = 0; step < steps && !token.isCancellationRequested && !isOver(); step++) {
      await new Promise((done) => setTimeout(done, PROGRESS_MILLISECONDS));
      const seconds = ((tree.samples.length * TICK_MICROSECONDS) / 1e6).toFixed(2);
      const message = `${seconds} s of CPU time. Cancel opens what there is.`;
      progress.report({ increment: 100 / steps, message });
    }
  });
}

async function sample(session: vscode.DebugSession): Promise<CallTree> {
  const { cwd, workspaceFolder = "" } = session.configuration as Configuration;
  const tree = new CallTree(resolve(workspaceFolder, typeof cwd === "string" ? cwd : ""));
  let hasEnded = false;
  const listeners = vscode.Disposable.from(
    vscode.debug.onDidReceiveDebugSessionCustomEvent(({ session: { id }, event, body }) => {
      if (id === session.id && event === "moonstep/samples") {
        tree.add(body as Batch);
      }
    }),
    vscode.debug.onDidTerminateDebugSession(({ id }) => (hasEnded ||= id === session.id)),
  );
  try {
    await session.customRequest("moonstep/profile", { enabled: true });
    await showProgress(tree, () => hasEnded);
    // This fails if the program has gone, and what has come by then is the profile.
    await session.customRequest("moonstep/profile", { enabled: false }).then(undefined, () => {});
  } finally {
    listeners.dispose();
  }
  return tree;
}

export class Profiler {
  private readonly busySessions = new Set<string>();

  constructor(private readonly folder: string) {}

  async profile(): Promise<void> {
    const session = vscode.debug.activeDebugSession;
    if (!session || this.busySessions.has(session.id)) {
      return;
    }
    this.busySessions.add(session.id);
    const tree = await sample(session).finally(() => this.busySessions.delete(session.id));
    if (tree.samples.length === 0) {
      void vscode.window.showInformationMessage(
        "The profile is empty: the program was idle, blocked or stopped.",
      );
      return;
    }
    const path = join(this.folder, `${new Date().toISOString().replaceAll(":", "-")}.cpuprofile`);
    await mkdir(this.folder, { recursive: true });
    await writeFile(path, JSON.stringify(tree), { mode: 0o600 });
    await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path));
  }
}
