// VS Code heads an error with its `exceptionId`. The server gives the filter's name there, and a
// person wants to read what went wrong.

import type * as vscode from "vscode";
import type { Message } from "./remote/messages";

const TITLE_LIMIT = 100;

export const errorTitles: vscode.DebugAdapterTrackerFactory = {
  createDebugAdapterTracker: () => ({
    onDidSendMessage({ command, body }: Message) {
      if (command === "exceptionInfo" && typeof body?.description === "string") {
        const [line = ""] = body.description.replace(/^.*?:\d+: /, "").split("\n");
        body.exceptionId = line.length > TITLE_LIMIT ? `${line.slice(0, TITLE_LIMIT)}…` : line;
      }
    },
  }),
};
