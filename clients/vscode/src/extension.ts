// Connects VS Code to `moonstep-cli adapter`, which does all the launching and attaching.

import * as vscode from "vscode";
import { cliPath } from "./cli";
import { configurationProvider, pickProcess } from "./configuration";
import { reloadOnSave, setRecording } from "./rewind";
import { Tokens } from "./tokens";
import { hoverProvider, inlineValuesProvider } from "./values";

export function activate(context: vscode.ExtensionContext): void {
  const { commands, debug, languages } = vscode;
  const tokens = new Tokens(context.secrets);
  context.subscriptions.push(
    debug.registerDebugConfigurationProvider("moonstep", configurationProvider),
    debug.registerDebugAdapterDescriptorFactory("moonstep", {
      async createDebugAdapterDescriptor(session) {
        const env = await tokens.environment(session);
        return new vscode.DebugAdapterExecutable(cliPath(), ["adapter"], { env });
      },
    }),
    debug.registerDebugAdapterTrackerFactory("moonstep", tokens),
    languages.registerEvaluatableExpressionProvider("lua", hoverProvider),
    languages.registerInlineValuesProvider("lua", inlineValuesProvider),
    commands.registerCommand("moonstep.pickProcess", pickProcess),
    commands.registerCommand("moonstep.attach", () =>
      debug.startDebugging(vscode.workspace.workspaceFolders?.[0], {
        type: "moonstep",
        request: "attach",
        name: "Attach to a process",
      }),
    ),
    commands.registerCommand("moonstep.startRecording", () => setRecording(true)),
    commands.registerCommand("moonstep.stopRecording", () => setRecording(false)),
    commands.registerCommand("moonstep.forgetTokens", () => tokens.forget()),
    reloadOnSave(),
  );
}
