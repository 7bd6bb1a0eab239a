// Recording, for which the protocol has no request of its own: its commands, its place in the
// status bar, and carrying it across a restart.

import * as vscode from "vscode";
import type { Configuration } from "./configuration";
import type { Message } from "./remote/messages";

interface State {
  isRecording: boolean;
  isPast: boolean;
  /** The data breakpoints that the program was given. They name objects of that one run. */
  watches: string[];
}

function endWatches({ watches }: State): void {
  const ended = vscode.debug.breakpoints.filter(
    (breakpoint) => "dataId" in breakpoint && watches.includes(breakpoint.dataId as string),
  );
  if (ended.length > 0) {
    vscode.debug.removeBreakpoints(ended);
    void vscode.window.showInformationMessage(
      "The restart has removed your watches. Use Break on Value Change again at the next stop.",
    );
  }
}

export class Recording implements vscode.DebugAdapterTrackerFactory, vscode.Disposable {
  private readonly states = new Map<string, State>();
  private readonly item = vscode.window.createStatusBarItem("moonstep.recording");
  private readonly listeners = [
    vscode.debug.onDidChangeActiveDebugSession(() => {
      this.show();
    }),
    vscode.debug.onDidTerminateDebugSession(({ id }) => {
      this.states.delete(id);
      this.show();
    }),
  ];

  dispose(): void {
    vscode.Disposable.from(this.item, ...this.listeners).dispose();
  }

  async set(enabled: boolean): Promise<void> {
    const session = vscode.debug.activeDebugSession;
    const state = session && this.states.get(session.id);
    if (state) {
      const recordLimit = Number((session.configuration as Configuration).recordLimit) || undefined;
      await session.customRequest("moonstep/record", { enabled, recordLimit });
      state.isRecording = enabled;
      this.show();
    }
  }

  createDebugAdapterTracker(session: vscode.DebugSession): vscode.DebugAdapterTracker {
    const { record, noDebug } = session.configuration as Configuration;
    // Without moonstep-cli, a restart is a new adapter for the same session.
    const state = this.states.get(session.id) ?? {
      isRecording: String(record) === "true" && !noDebug,
      isPast: false,
      watches: [],
    };
    this.states.set(session.id, state);
    return {
      onWillReceiveMessage: ({ command, arguments: given }: Message) => {
        const settings = (command === "restart" ? given?.arguments : given) as typeof given;
        if (command === "setDataBreakpoints") {
          state.watches = (given?.breakpoints as { dataId: string }[]).map(({ dataId }) => dataId);
        } else if (command === "restart" || command === "attach") {
          endWatches(state);
          if (settings && state.isRecording) {
            settings.record = true;
          } else if (settings) {
            state.isRecording = String(settings.record) === "true";
          }
        }
      },
      onDidSendMessage: ({ event, command, success, body }: Message) => {
        if (event === "stopped" || event === "continued" || (command === "continue" && success)) {
          state.isPast = body?.isPast === true;
          state.isRecording ||= state.isPast;
          this.show();
        }
      },
    };
  }

  private show(): void {
    const id = vscode.debug.activeDebugSession?.id ?? "";
    const { isRecording, isPast } = this.states.get(id) ?? {};
    void vscode.commands.executeCommand("setContext", "moonstep.isRecording", isRecording);
    const { item } = this;
    item.name = "Moonstep recording";
    item.text = isPast ? "$(history) In the past" : "$(record) Recording";
    item.tooltip = isPast ? "Continue, towards the present" : "Stop recording";
    item.command = isPast ? "workbench.action.debug.continue" : "moonstep.stopRecording";
    item.backgroundColor = isPast
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    if (isRecording) {
      item.show();
    } else {
      item.hide();
    }
  }
}
