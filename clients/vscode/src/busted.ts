// Puts "Debug Test" above each test of a busted spec.

import { basename, join } from "node:path";
import * as vscode from "vscode";
import { EXTENSION_FOLDER } from "./cli";
import { findSpecs } from "./specs";

/** The `busted` command will not do: LuaRocks makes it a shell script, or a batch file. */
const RUNNER = join(EXTENSION_FOLDER, "lua", "run-busted.lua");

export const SPEC_FILES = { language: "lua", pattern: "**/*_spec.lua" };

export const testLensProvider: vscode.CodeLensProvider = {
  provideCodeLenses: (document) =>
    findSpecs(document.getText()).map(({ start, isGroup, filter }) => {
      const { range } = document.lineAt(document.positionAt(start));
      const title = isGroup ? "Debug Tests" : "Debug Test";
      const command = "moonstep.debugTest";
      return new vscode.CodeLens(range, { title, command, arguments: [document.uri, filter] });
    }),
};

export function debugTest(file: vscode.Uri, filter: string): Thenable<boolean> {
  const settings = vscode.workspace.getConfiguration("moonstep", file).get("busted", {}) as {
    args?: string[];
    skipFiles?: string[];
  };
  return vscode.debug.startDebugging(vscode.workspace.getWorkspaceFolder(file), {
    type: "moonstep",
    request: "launch",
    name: basename(file.fsPath),
    program: RUNNER,
    internalConsoleOptions: "openOnSessionStart",
    ...settings,
    args: [...[settings.args ?? []].flat(), `--filter=${filter}`, file.fsPath],
    skipFiles: [basename(RUNNER), ...[settings.skipFiles ?? []].flat()],
  });
}
