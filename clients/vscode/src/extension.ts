// Registers the extension's parts with VS Code.

import * as vscode from "vscode";
import { adapterFactory } from "./adapter";
import { debugTest, SPEC_FILES, testLensProvider } from "./busted";
import { addCapture, Captures } from "./captures";
import { copyModulePath } from "./cli";
import { attachToPort, attachToProcess, configurationProvider, pickProcess } from "./configuration";
import { errorTitles } from "./errors";
import { fingerprints } from "./fingerprints";
import { showGrowth, showHeap, showRetainers, type VariableRow } from "./leaks";
import { Profiler } from "./profile";
import { Recording } from "./recording";
import { Reloader } from "./reload";
import { saveSnapshot, snapshotEditor } from "./snapshots";
import { Tokens } from "./tokens";
import { Hovers, inlineValuesProvider } from "./values";

export function activate(context: vscode.ExtensionContext): void {
  const { commands, debug, languages } = vscode;
  const tokens = new Tokens(context.secrets);
  const recording = new Recording();
  const reloader = new Reloader();
  // VS Code clears out old folders of logs, so profiles do not pile up there.
  const profiler = new Profiler(context.logUri.fsPath);
  const hovers = new Hovers();
  const captures = new Captures();
  context.subscriptions.push(
    recording,
    reloader,
    debug.registerDebugConfigurationProvider("moonstep", configurationProvider),
    debug.registerDebugAdapterDescriptorFactory("moonstep", adapterFactory(tokens)),
    ...[tokens, recording, reloader, hovers, errorTitles, fingerprints, captures].map((tracker) =>
      debug.registerDebugAdapterTrackerFactory("moonstep", tracker),
    ),
    languages.registerEvaluatableExpressionProvider("lua", hovers),
    languages.registerHoverProvider("lua", hovers),
    languages.registerInlineValuesProvider("lua", inlineValuesProvider),
    languages.registerCodeLensProvider(SPEC_FILES, testLensProvider),
    commands.registerCommand("moonstep.pickProcess", pickProcess),
    commands.registerCommand("moonstep.attach", attachToProcess),
    commands.registerCommand("moonstep.attachToPort", () => attachToPort(context.workspaceState)),
    commands.registerCommand("moonstep.debugTest", debugTest),
    commands.registerCommand("moonstep.startRecording", () => recording.set(true)),
    commands.registerCommand("moonstep.stopRecording", () => recording.set(false)),
    commands.registerCommand("moonstep.reload", () => reloader.reloadNow()),
    commands.registerCommand("moonstep.profile", () => profiler.profile()),
    commands.registerCommand("moonstep.copyModulePath", copyModulePath),
    commands.registerCommand("moonstep.saveSnapshot", saveSnapshot),
    commands.registerCommand("moonstep.showHeap", showHeap),
    commands.registerCommand("moonstep.showGrowth", showGrowth),
    commands.registerCommand("moonstep.showRetainers", (row?: VariableRow) =>
      showRetainers(row, hovers.selectedFrame()?.id),
    ),
    commands.registerCommand("moonstep.addCapture", addCapture),
    vscode.window.registerCustomEditorProvider("moonstep.snapshot", snapshotEditor),
    commands.registerCommand("moonstep.forgetTokens", () => tokens.forget()),
  );
}
