// Finds and runs moonstep-cli.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";

export function cliPath(): string {
  const path = vscode.workspace.getConfiguration("moonstep").get<string>("cliPath");
  return (path || "moonstep-cli").replace(/^~(?=\/)/, homedir);
}

async function offerSettings(message: string): Promise<void> {
  if (await vscode.window.showErrorMessage(message, "Open Settings")) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "moonstep.cliPath");
  }
}

/** Gives the command's output, or else tells the user why there is none. */
export async function runCli(...words: string[]): Promise<string | undefined> {
  const path = cliPath();
  try {
    return (await promisify(execFile)(path, words)).stdout;
  } catch (error) {
    const { code, message, stderr } = error as NodeJS.ErrnoException & { stderr?: string };
    void offerSettings(
      code === "ENOENT"
        ? `Cannot find ${path}. Install Moonstep, or give its path in moonstep.cliPath.`
        : `Cannot run ${path}: ${stderr || message}`,
    );
    return undefined;
  }
}
