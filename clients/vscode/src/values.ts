// Tells VS Code what to evaluate under the mouse, and which variables to show beside the code. It
// evaluates in the selected frame, so a name counts only where it means what it does there.

import * as vscode from "vscode";
import type { Message } from "./remote/messages";
import { findLocals, LIBRARIES, type Local, localNamed, localsAt } from "./scopes";
import { findMentions, type Mention } from "./variables";

interface Frame {
  id: number;
  line: number;
  column: number;
  source?: { name?: string; path?: string };
}

interface FunctionInfo {
  linedefined: { value: string };
  activelines?: number[];
}

function rangeOf(document: vscode.TextDocument, start: number, end: number): vscode.Range {
  return new vscode.Range(document.positionAt(start), document.positionAt(end));
}

/** A stock Lua knows no column, and gives the first. */
function offsetOf(document: vscode.TextDocument, line: number, column: number): number {
  const { firstNonWhitespaceCharacterIndex: indent, lineNumber } = document.lineAt(
    document.validatePosition(new vscode.Position(Math.max(line, 0), 0)),
  );
  return document.offsetAt(new vscode.Position(lineNumber, Math.max(column, indent)));
}

function rootOf({ path }: Mention): string {
  return /^\w+/.exec(path)?.[0] ?? path;
}

function mentionAt(document: vscode.TextDocument, position: vscode.Position): Mention | undefined {
  const offset = document.offsetAt(position);
  const mentions = findMentions(document.getText());
  return mentions.find(({ start, end }) => start <= offset && offset <= end);
}

/** How many locals hide the mentioned variable at the stop, or -1 if it is out of scope there. */
function depthOf(locals: Local[], mention: Mention, stop: number): number {
  const meant = localNamed(locals, rootOf(mention), mention.pathStart);
  const visible = localsAt(locals, rootOf(mention), stop);
  return meant ? visible.indexOf(meant) : visible.length === 0 ? 0 : -1;
}

export class Hovers
  implements
    vscode.DebugAdapterTrackerFactory,
    vscode.EvaluatableExpressionProvider,
    vscode.HoverProvider
{
  /** The frames of each session's stop, innermost first. */
  private readonly frames = new WeakMap<vscode.DebugSession, Frame[]>();

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    return {
      onDidSendMessage: ({ event, command, body }: Message) => {
        if (event === "stopped" || event === "continued" || command === "continue") {
          this.frames.set(session, []);
        } else if (command === "stackTrace" && body?.stackFrames) {
          this.frames.get(session)?.push(...(body.stackFrames as Frame[]));
        }
      },
    };
  }

  async provideEvaluatableExpression(document: vscode.TextDocument, position: vscode.Position) {
    const mention = mentionAt(document, position);
    const frame = this.selectedFrame();
    if (!mention || (frame && (await this.depthIn(frame, document, mention)) !== 0)) {
      return undefined;
    }
    const range = rangeOf(document, mention.pathStart, mention.end);
    return new vscode.EvaluatableExpression(range, mention.path);
  }

  /** No expression reaches a local that another hides, but the Variables view has it. */
  async provideHover(document: vscode.TextDocument, position: vscode.Position) {
    const [session, frame] = [vscode.debug.activeDebugSession, this.selectedFrame()];
    const mention = frame && mentionAt(document, position);
    const depth = mention ? await this.depthIn(frame, document, mention) : 0;
    if (!session || !mention || depth <= 0) {
      return undefined;
    }
    const { scopes } = (await session.customRequest("scopes", { frameId: frame.id })) as {
      scopes: { presentationHint?: string; variablesReference: number }[];
    };
    const { variablesReference } = scopes.find((each) => each.presentationHint === "locals") ?? {};
    const { variables } = (await session.customRequest("variables", { variablesReference })) as {
      variables: { name: string; value: string }[];
    };
    const label = `${mention.path} (shadowed${depth > 1 ? ` ${depth}` : ""})`;
    const found = variables.find(({ name }) => name === label);
    const text = found && new vscode.MarkdownString().appendCodeblock(found.value, "lua");
    return text && new vscode.Hover(text);
  }

  /** VS Code tells which one is selected from version 1.90 on. */
  selectedFrame(): Frame | undefined {
    const session = vscode.debug.activeDebugSession;
    const frames = session && this.frames.get(session);
    const selected = (vscode.debug as { activeStackItem?: { frameId?: number } }).activeStackItem;
    return frames?.find(({ id }) => id === selected?.frameId) ?? frames?.[0];
  }

  private async depthIn(frame: Frame, document: vscode.TextDocument, mention: Mention) {
    const { source = {}, line, column } = frame;
    const locals = findLocals(document.getText());
    const isServed = document.uri.scheme === "debug" && !source.path;
    const path = source.path && vscode.Uri.file(source.path).fsPath;
    if (isServed ? document.uri.path.endsWith(source.name ?? "") : path === document.fileName) {
      const depth = depthOf(locals, mention, offsetOf(document, line - 1, column - 1));
      // Without a column, the stop may be in a function or a loop that begins on its line.
      const lineEnd = offsetOf(document, line - 1, document.getText().length);
      const isOnLine = column <= 1 && document.positionAt(mention.start).line === line - 1;
      const isOnlyOne = localsAt(locals, rootOf(mention), lineEnd).length === 0;
      return depth < 0 && isOnLine && isOnlyOne ? 0 : depth;
    }
    // From another file, only a global is in reach, and only if no local of the frame hides it.
    const own = path ? await vscode.workspace.openTextDocument(path) : undefined;
    const stop = own ? offsetOf(own, line - 1, column - 1) : 0;
    const isHidden = localsAt(findLocals(own?.getText() ?? ""), rootOf(mention), stop).length > 0;
    return isHidden || localNamed(locals, rootOf(mention), mention.pathStart) ? -1 : 0;
  }
}

/** Counted from 1. A function around or within the frame's has values of its own. */
async function linesOfFrame(session: vscode.DebugSession, frameId: number): Promise<Set<number>> {
  const { info } = (await session.customRequest("moonstep/getinfo", { frameId, what: "SL" })) as {
    info: FunctionInfo;
  };
  return new Set([Number(info.linedefined.value), ...(info.activelines ?? [])]);
}

// Each variable shows once, at its latest mention. Fields do not, since reading one could run a
// metamethod at every step. Nor do libraries, which would fill the line and tell nothing.
export const inlineValuesProvider: vscode.InlineValuesProvider = {
  async provideInlineValues(document, _viewport, { frameId, stoppedLocation }) {
    const session = vscode.debug.activeDebugSession;
    if (session?.type !== "moonstep") {
      return undefined;
    }
    // The request fails if the program has already moved on.
    const lines = await linesOfFrame(session, frameId).catch(() => new Set<number>());
    const locals = findLocals(document.getText());
    const stop = offsetOf(document, stoppedLocation.start.line, stoppedLocation.start.character);
    const passed = document.getText(new vscode.Range(0, 0, stoppedLocation.end.line + 1, 0));
    const latest = new Map<string, vscode.Range>();
    for (const mention of findMentions(passed)) {
      const { start, end, pathStart, path, isCalled } = mention;
      const range = rangeOf(document, start, end);
      if (start === pathStart && !isCalled && lines.has(range.start.line + 1)) {
        const isLibrary = localNamed(locals, path, start)?.isLibrary ?? LIBRARIES.has(path);
        if (!isLibrary && depthOf(locals, mention, stop) === 0) {
          latest.set(path, range);
        }
      }
    }
    return Array.from(latest.values(), (range) => new vscode.InlineValueVariableLookup(range));
  },
};
