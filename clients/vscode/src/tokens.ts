// Asks for a token when a server refuses for want of the right one, and keeps it in the editor's
// secret storage. Only the server knows whether it has one, since a tunnel makes any look local.

import * as vscode from "vscode";
import type { Configuration } from "./configuration";
import type { Message } from "./remote/messages";

const STORAGE_KEY = "tokens";
const TOKEN_REFUSAL = /needs its token|wrong token|the server has no token|token is too weak/;
const [TOKEN_LENGTH, TOKEN_VARIETY] = [32, 4];

/** The server's own rule. A weak key could be guessed from the first message that is sent. */
function isWeak(token: string): boolean {
  return token.length < TOKEN_LENGTH || new Set(token).size < TOKEN_VARIETY;
}

/** A token is offered only to the server for which it was given. Saved tokens go by these names. */
function serverOf({ host, port, pid, via }: Configuration): string {
  const route = via ? ` via ${[via].flat().join(" ")}` : "";
  if (pid) {
    return `the processes${route || " on this machine"}`;
  }
  return `${host ?? "localhost"}:${port ?? ""}${route}`;
}

export class Tokens implements vscode.DebugAdapterTrackerFactory {
  /** What the user has typed is saved only once a server has accepted it. */
  private readonly untried = new Map<string, string>();

  constructor(private readonly secrets: vscode.SecretStorage) {}

  /** An empty one stands for no token, whatever the environment says. */
  async find(configuration: Configuration): Promise<string | undefined> {
    const server = serverOf(configuration);
    return this.untried.get(server) ?? (await this.load())[server];
  }

  async forget(): Promise<void> {
    this.untried.clear();
    await this.secrets.delete(STORAGE_KEY);
  }

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const server = serverOf(session.configuration);
    let refusal: string | undefined;
    return {
      onDidSendMessage: (response: Message) => {
        if (response.command === "attach" && response.success) {
          void this.keep(server);
        } else if (response.command === "attach" && TOKEN_REFUSAL.test(response.message ?? "")) {
          refusal = response.message;
          this.untried.delete(server);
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

  private async keep(server: string): Promise<void> {
    const token = this.untried.get(server);
    if (token !== undefined) {
      const tokens = { ...(await this.load()), [server]: token };
      await this.secrets.store(STORAGE_KEY, JSON.stringify(tokens));
      this.untried.delete(server);
    }
  }

  private async askAndRetry(session: vscode.DebugSession, refusal: string): Promise<void> {
    const server = serverOf(session.configuration);
    let prompt = "Enter the program's MOONSTEP_TOKEN.";
    if (/wrong token|too weak/.test(refusal)) {
      prompt = `That token was wrong. ${prompt}`;
    } else if (refusal.includes("no token")) {
      prompt = "The program has no token. Leave this empty to connect without one.";
    }
    const token = await vscode.window.showInputBox({
      title: `Token for ${server}`,
      prompt,
      password: true,
      ignoreFocusOut: true,
      validateInput: (text) =>
        text.trim() && isWeak(text.trim()) ? "A token has at least 32 random characters." : null,
    });
    if (token === undefined) {
      return;
    }
    this.untried.set(server, token.trim());
    const configuration = { ...session.configuration, preLaunchTask: undefined };
    await vscode.debug.startDebugging(session.workspaceFolder, configuration);
  }
}
