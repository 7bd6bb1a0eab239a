// Tells VS Code what to evaluate under the mouse, and which variables to show beside the code.

import * as vscode from "vscode";
import { findMentions } from "./variables";

interface FunctionInfo {
  linedefined: { value: string };
  activelines?: number[];
}

function rangeOf(document: vscode.TextDocument, start: number, end: number): vscode.Range {
  return new vscode.Range(document.positionAt(start), document.positionAt(end));
}

export const hoverProvider: vscode.EvaluatableExpressionProvider = {
  provideEvaluatableExpression(document, position) {
    const offset = document.offsetAt(position);
    const mentions = findMentions(document.getText());
    const found = mentions.find(({ start, end }) => start <= offset && offset <= end);
    return (
      found &&
      new vscode.EvaluatableExpression(rangeOf(document, found.pathStart, found.end), found.path)
    );
  },
};

/** Counted from 1. In a function around or within the frame's, a name may mean something else. */
async function linesOfFrame(session: vscode.DebugSession, frameId: number): Promise<Set<number>> {
  const { info } = (await session.customRequest("moonstep/getinfo", { frameId, what: "SL" })) as {
    info: FunctionInfo;
  };
  return new Set([Number(info.linedefined.value), ...(info.activelines ?? [])]);
}

// Each variable shows once, at its latest mention. Fields do not, since reading one could run a
// metamethod at every step.
export const inlineValuesProvider: vscode.InlineValuesProvider = {
  async provideInlineValues(document, _viewport, { frameId, stoppedLocation }) {
    const session = vscode.debug.activeDebugSession;
    if (session?.type !== "moonstep") {
      return undefined;
    }
    // The request fails if the program has already moved on.
    const lines = await linesOfFrame(session, frameId).catch(() => new Set<number>());
    const passed = document.getText(new vscode.Range(0, 0, stoppedLocation.end.line + 1, 0));
    const latest = new Map<string, vscode.Range>();
    for (const { start, end, pathStart, path, isCalled } of findMentions(passed)) {
      const range = rangeOf(document, start, end);
      if (start === pathStart && !isCalled && lines.has(range.start.line + 1)) {
        latest.set(path, range);
      }
    }
    return Array.from(latest.values(), (range) => new vscode.InlineValueVariableLookup(range));
  },
};
