// Asks for a token when a server refuses for want of the right one, and keeps it in the editor's
// secret storage. Only the server knows whether it has one, since a tunnel makes any look local.

import * as vscode from "vscode";
import type { Configuration } from "./configuration";

const STORAGE_KEY = "tokens";
const TOKEN_REFUSAL = /needs its token|wrong token|the server has no token/;

interface Message {
  command?: string;
  message?: string;
  body?: object;
}

/** A token is offered only to the server for which it was given. */
function serverOf({ host, port, pid }: Configuration): string {
  return pid ? "the processes on this machine" : `${host ?? "localhost"}:${port ?? ""}`;
}

export class Tokens implements vscode.DebugAdapterTrackerFactory {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  /** What to add to the adapter's environment. */
  async environment({ configuration }: vscode.DebugSession): Promise<Record<string, string>> {
    const tokens = configuration.request === "attach" ? await this.load() : {};
    const token = tokens[serverOf(configuration)];
    return token === undefined ? {} : { MOONSTEP_TOKEN: token };
  }

  async forget(): Promise<void> {
    await this.secrets.delete(STORAGE_KEY);
  }

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    let refusal: string | undefined;
    return {
      onDidSendMessage: (response: Message) => {
        if (response.command === "attach" && TOKEN_REFUSAL.test(response.message ?? "")) {
          refusal = response.message;
          // The prompt takes the place of the error dialog.
          response.body = { error: { id: 0, format: refusal, showUser: false } };
        }
      },
      onWillStopSession: () => {
        if (refusal) {
          void this.askAndRetry(session, refusal);
        }
      },
    };
  }

  private async load(): Promise<Record<string, string>> {
    return JSON.parse((await this.secrets.get(STORAGE_KEY)) ?? "{}") as Record<string, string>;
  }

  private async askAndRetry(session: vscode.DebugSession, refusal: string): Promise<void> {
    const server = serverOf(session.configuration);
    let prompt = "Enter the program's MOONSTEP_TOKEN.";
    if (refusal.includes("wrong token")) {
      prompt = `That token was wrong. ${prompt}`;
    } else if (refusal.includes("no token")) {
      prompt = "The program has no token. Leave this empty to connect without one.";
    }
    const title = `Token for ${server}`;
    const options = { title, prompt, password: true, ignoreFocusOut: true };
    const token = await vscode.window.showInputBox(options);
    if (token === undefined) {
      return;
    }
    const tokens = { ...(await this.load()), [server]: token.trim() };
    await this.secrets.store(STORAGE_KEY, JSON.stringify(tokens));
    const configuration = { ...session.configuration, preLaunchTask: undefined };
    await vscode.debug.startDebugging(session.workspaceFolder, configuration);
  }
}
