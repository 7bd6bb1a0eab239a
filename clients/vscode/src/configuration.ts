// Fills in what only the editor knows: the open file, the project's folder, and the user's choice
// of process. The adapter checks the result.

import { basename, dirname, isAbsolute } from "node:path";
import * as vscode from "vscode";
import { attachesToPort } from "./adapter";
import { runCli } from "./cli";
import { parseAddress } from "./remote/port";
import { type Via, viaWords } from "./remote/via";

/** The settings that the extension itself reads. package.json describes them all. */
export interface Configuration extends vscode.DebugConfiguration {
  program?: string;
  command?: string | string[];
  cwd?: string;
  workspaceFolder?: string;
  host?: string;
  port?: number | string;
  pid?: number | string;
  via?: Via;
  console?: string;
  pathMappings?: { localRoot: string }[];
  noDebug?: boolean;
  record?: boolean | string;
  recordLimit?: number | string;
  reloadOnSave?: boolean | string;
}

interface Process {
  pid: number;
  command: string;
  lua?: string;
  address?: string;
}

/** Gives the pid as text, which VS Code requires of a `${command:...}` variable. */
export async function pickProcess(configuration?: Configuration): Promise<string | undefined> {
  const listing = await runCli(["list", "--json"], undefined, configuration?.via);
  if (listing === undefined) {
    return undefined;
  }
  const items = (JSON.parse(listing) as Process[]).map(({ pid, command, lua, address }) => ({
    label: command.replace(/\S*\//g, ""), // Folders would push the script out of sight.
    detail: command,
    description: [`process ${pid}`, lua, address && `on ${address}`].filter(Boolean).join(", "),
    pid,
  }));
  if (items.length === 0) {
    void vscode.window.showErrorMessage(
      'No Lua program is running that can be debugged. One that hides its Lua must call listen.',
    );
    return undefined;
  }
  const options = { placeHolder: "The process to debug", matchOnDescription: true };
  return (await vscode.window.showQuickPick(items, options))?.pid.toString();
}

function attach(settings: object): Thenable<boolean> {
  const configuration = { type: "moonstep", request: "attach", name: "Attach", ...settings };
  return vscode.debug.startDebugging(vscode.workspace.workspaceFolders?.[0], configuration);
}

export function attachToProcess(): Thenable<boolean> {
  return attach({ name: "Attach to a process" });
}

export async function attachToPort(memory: vscode.Memento): Promise<void> {
  const text = await vscode.window.showInputBox({
    title: "Attach to Host and Port",
    prompt: "Where the program listens.",
    value: memory.get("address", "localhost:4711"),
    ignoreFocusOut: true,
    validateInput: (typed) => (parseAddress(typed) ? "" : "Give PORT, HOST:PORT or [IPV6]:PORT."),
  });
  if (text !== undefined) {
    await memory.update("address", text);
    await attach({ name: `Attach to ${text}`, ...parseAddress(text) });
  }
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
    const { request, program, port, pid, via } = configuration;
    if (via) {
      viaWords(via); // It throws what is wrong.
    } else if (!attachesToPort(configuration) && !(await runCli(["--version"], folder))) {
      return undefined;
    }
    const programFolder = program && isAbsolute(program) && !via ? dirname(program) : undefined;
    configuration.workspaceFolder = folder?.uri.fsPath ?? programFolder;
    if (request === "launch" && !via) {
      configuration.cwd ??= configuration.workspaceFolder;
    }
    const defaultConsole = configuration.command && !via ? "integratedTerminal" : undefined;
    if ((configuration.console ?? defaultConsole) === "integratedTerminal") {
      configuration.internalConsoleOptions ??= "neverOpen"; // It would cover the terminal.
    }
    if (request === "attach" && port === undefined && pid === undefined) {
      configuration.pid = await pickProcess(configuration);
      if (configuration.pid === undefined) {
        return undefined;
      }
    }
    return configuration;
  },
};
