// Fills in what only the editor knows: the open file, the project's folder, and the user's choice
// of process. The adapter checks the result.

import { basename, dirname, isAbsolute } from "node:path";
import * as vscode from "vscode";
import { runCli } from "./cli";

/** The settings that the extension itself reads. package.json describes them all. */
export interface Configuration extends vscode.DebugConfiguration {
  program?: string;
  cwd?: string;
  workspaceFolder?: string;
  host?: string;
  port?: number | string;
  pid?: number | string;
  noDebug?: boolean;
  recordLimit?: number | string;
  reloadOnSave?: boolean;
}

interface Process {
  pid: number;
  command: string;
  address?: string;
}

/** Gives the pid as text, which VS Code requires of a `${command:...}` variable. */
export async function pickProcess(): Promise<string | undefined> {
  const listing = await runCli("list", "--json");
  if (listing === undefined) {
    return undefined;
  }
  const items = (JSON.parse(listing) as Process[]).map(({ pid, command, address }) => ({
    label: command.replace(/\S*\//g, ""), // Folders would push the script out of sight.
    detail: command,
    description: address ? `process ${pid}, on ${address}` : `process ${pid}`,
    pid,
  }));
  if (items.length === 0) {
    void vscode.window.showErrorMessage(
      'No Lua program can be debugged. Run one with moonstep, or call require("moonstep").listen.',
    );
    return undefined;
  }
  const options = { placeHolder: "The process to debug", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, options))?.pid.toString();
}

function launchOpenFile(configuration: Configuration): Configuration | undefined {
  const document = vscode.window.activeTextEditor?.document;
  if (document?.languageId !== "lua" || document.isUntitled) {
    void vscode.window.showErrorMessage("Open a saved Lua file to debug it.");
    return undefined;
  }
  const name = basename(document.fileName);
  return { ...configuration, type: "moonstep", request: "launch", name, program: "${file}" };
}

export const configurationProvider: vscode.DebugConfigurationProvider = {
  // Without a launch.json, the configuration is empty.
  resolveDebugConfiguration(_folder, configuration) {
    return configuration.request ? configuration : launchOpenFile(configuration);
  },

  async resolveDebugConfigurationWithSubstitutedVariables(folder, configuration: Configuration) {
    if ((await runCli("--version")) === undefined) {
      return undefined;
    }
    const { request, program, port, pid } = configuration;
    const programFolder = program && isAbsolute(program) ? dirname(program) : undefined;
    configuration.workspaceFolder = folder?.uri.fsPath ?? programFolder;
    configuration.cwd ??= configuration.workspaceFolder;
    if (request === "attach" && port === undefined && pid === undefined) {
      configuration.pid = await pickProcess();
      if (configuration.pid === undefined) {
        return undefined;
      }
    }
    return configuration;
  },
};
