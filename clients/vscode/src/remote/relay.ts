// The adapter that runs inside the extension. It passes messages between VS Code and a link, gives
// each request one response, and says why when the link breaks. Needs nothing of VS Code.

import { frame, FrameReader, type Message } from "./messages";

export interface LinkHandlers {
  /** It throws if the bytes are not DAP, and the link then closes with that reason. */
  received(bytes: Buffer): void;
  /** `reason` is absent when the other end closed it and gave none. */
  closed(reason?: string): void;
}

/** The way to a server, or to an adapter on another machine. */
export interface Link {
  write(bytes: Buffer): void;
  close(): void;
  /** Gives the arguments of a launch or an attach as the other end needs them. */
  prepare(settings: Record<string, unknown>): Record<string, unknown>;
  /** Whether the other end is an adapter, which itself tells how the program ended. */
  readonly reachesAdapter: boolean;
}

const UNEXPLAINED = "it crashed, was killed, or is out of reach";

export class Relay {
  private readonly link: Link;
  private readonly unanswered = new Map<number | undefined, Message>();
  private listener?: (message: Message) => void;
  private sequence = 0;
  private hasBegun = false;
  private isEnding = false;
  private failure?: string;

  constructor(open: (handlers: LinkHandlers) => Link) {
    const reader = new FrameReader();
    this.link = open({
      received: (bytes) => {
        for (const message of reader.read(bytes)) {
          this.take(message);
        }
      },
      closed: (reason) => {
        this.lose(reason);
      },
    });
  }

  readonly onDidSendMessage = (listener: (message: Message) => void) => {
    this.listener = listener;
    return { dispose: () => (this.listener = undefined) };
  };

  readonly handleMessage = (request: Message): void => {
    if (this.failure !== undefined) {
      this.answer(request, this.failure);
      return;
    }
    this.unanswered.set(request.seq, request);
    this.isEnding ||= request.command === "disconnect";
    let settings = request.arguments;
    if (settings && (request.command === "launch" || request.command === "attach")) {
      settings = this.link.prepare(settings);
    } else if (settings?.arguments && request.command === "restart") {
      settings = { arguments: this.link.prepare(settings.arguments as typeof settings) };
    }
    this.link.write(frame({ ...request, arguments: settings }));
  };

  close(): void {
    this.isEnding = true;
    this.link.close();
  }

  private send(message: Message): void {
    this.listener?.({ ...message, seq: ++this.sequence });
  }

  private announce(line: string): void {
    this.send({ type: "event", event: "output", body: { category: "important", output: line } });
  }

  private take(message: Message): void {
    const { refusal } = (message.body?.data ?? {}) as { refusal?: string };
    if (refusal) {
      throw new Error(refusal);
    }
    this.unanswered.delete(message.request_seq);
    this.hasBegun ||= !!message.success && ["launch", "attach"].includes(message.command ?? "");
    this.isEnding ||= message.event === "terminated";
    if (message.event === "exited" && message.body?.exitCode && !this.link.reachesAdapter) {
      this.announce(`The program exited with code ${Number(message.body.exitCode)}.\n`);
    }
    this.send(message);
  }

  /** A failure to connect is told in the response to the launch or attach, as any other is. */
  private answer({ seq, command }: Message, reason: string): void {
    const response = { type: "response", request_seq: seq, command, body: {} };
    const success = command === "initialize" || command === "disconnect";
    this.send({ ...response, success, message: success ? undefined : reason });
  }

  private lose(reason?: string): void {
    if (this.failure !== undefined) {
      return;
    }
    this.failure = reason ?? "the program closed the connection";
    for (const request of this.unanswered.values()) {
      this.answer(request, this.failure);
    }
    if (this.hasBegun && !this.isEnding) {
      this.announce(`The connection to the program was lost: ${reason ?? UNEXPLAINED}.\n`);
      this.send({ type: "event", event: "terminated" });
    }
  }
}
