// Finds and runs moonstep-cli: the one that the settings name, the extension's own, or PATH's.

import { execFile } from "node:child_process";
import { accessSync, chmodSync, constants, existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { type Via, viaFailure, viaWords } from "./remote/via";

const DEFAULT = "moonstep-cli";
export const EXTENSION_FOLDER = dirname(__dirname);

type Folder = vscode.WorkspaceFolder | undefined;
type Failure = NodeJS.ErrnoException & { stderr?: string };

/** A package that was made or unpacked on Windows has lost the permission to run its programs. */
function bundledProgram(name: string): string | undefined {
  const path = join(EXTENSION_FOLDER, "bin", process.platform === "win32" ? `${name}.exe` : name);
  if (!existsSync(path)) {
    return undefined;
  }
  try {
    accessSync(path, constants.X_OK);
  } catch {
    chmodSync(path, 0o755);
  }
  return path;
}

function chosenPath(folder: Folder): string | undefined {
  const path = vscode.workspace.getConfiguration("moonstep", folder).get<string>("cliPath");
  if (!path || path === DEFAULT) {
    return undefined;
  }
  const root = (folder ?? vscode.workspace.workspaceFolders?.[0])?.uri.fsPath ?? "";
  const expanded = path.replace(
    /^~(?=[/\\])|\$\{(?:userHome|(workspaceFolder)|env:(\w+))\}/g,
    (_, workspace?: string, variable?: string) =>
      variable ? (process.env[variable] ?? "") : workspace ? root : homedir(),
  );
  return /[/\\]/.test(expanded) ? resolve(root, expanded) : expanded;
}

export function cliPath(folder: Folder): string {
  bundledProgram("moonstep"); // The adapter runs it.
  return chosenPath(folder) ?? bundledProgram(DEFAULT) ?? DEFAULT;
}

export function hasCli(folder: Folder): Promise<boolean> {
  return promisify(execFile)(cliPath(folder), ["--version"], { windowsHide: true }).then(
    () => true,
    () => false,
  );
}

async function offerSettings(message: string): Promise<void> {
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "moonstep.cliPath");
  }
}

function explain(folder: Folder, { code, message, stderr }: Failure): string {
  const path = cliPath(folder);
  if (code !== "ENOENT" || existsSync(path)) {
    return `Cannot run ${path}: ${stderr || message}`;
  }
  if (chosenPath(folder)) {
    return `Cannot find ${path}. Correct moonstep.cliPath, or clear it.`;
  }
  const platform = `${process.platform}-${process.arch}`;
  const remedy = ["linux-x64", "linux-arm64", "win32-x64"].includes(platform)
    ? `Install the extension's package for ${platform}, which has it`
    : "Build Moonstep";
  return (
    `To debug a program on this machine, Moonstep needs ${path}. ${remedy}, or give its path in ` +
    'moonstep.cliPath. Attaching to a port needs nothing more, nor does "via": "ssh HOST".'
  );
}

/** Gives the command's output, or else tells the user why there is none. */
export async function runCli(
  words: string[],
  folder: Folder,
  via?: Via,
): Promise<string | undefined> {
  const [program, ...before] = via ? [...viaWords(via), DEFAULT] : [cliPath(folder)];
  try {
    const options = { windowsHide: true };
    return (await promisify(execFile)(program, [...before, ...words], options)).stdout;
  } catch (error) {
    const failure = error as Failure;
    void (via
      ? vscode.window.showErrorMessage(viaFailure(program, failure.code, failure.stderr ?? ""))
      : offerSettings(explain(folder, failure)));
    return undefined;
  }
}

/** For a host such as LÖVE, whose package.cpath does not have the extension's modules. */
export async function copyModulePath(): Promise<void> {
  const folder = join(EXTENSION_FOLDER, "lib", "lua");
  if (!existsSync(folder)) {
    void vscode.window.showErrorMessage(
      "This package of the extension has no modules. Install Moonstep where the host runs.",
    );
    return;
  }
  const items = ["5.1", "5.2", "5.3", "5.4", "5.5"].map((label) => ({
    label,
    description: label === "5.1" ? "and LuaJIT, as in LÖVE, OpenResty and Neovim" : undefined,
  }));
  const version = await vscode.window.showQuickPick(items, { placeHolder: "The host's Lua" });
  if (version) {
    const pattern = join(folder, version.label, process.platform === "win32" ? "?.dll" : "?.so");
    await vscode.env.clipboard.writeText(`package.cpath = package.cpath .. [[;${pattern}]]\n`);
  }
}
