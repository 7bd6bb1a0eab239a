// DAP messages, and their framing on a stream of bytes.

/** The members that the extension reads. */
export interface Message {
  type: string;
  seq?: number;
  request_seq?: number;
  command?: string;
  event?: string;
  success?: boolean;
  message?: string;
  arguments?: Record<string, unknown>;
  body?: Record<string, unknown>;
}

const PREFIX = "Content-Length: ";
const HEADER_LIMIT = 1 << 10;
const BODY_LIMIT = 256 << 20;

export function frame(message: Message): Buffer {
  const json = JSON.stringify(message);
  return Buffer.from(`${PREFIX}${Buffer.byteLength(json)}\r\n\r\n${json}`);
}

export class FrameReader {
  /** They are joined only once there are enough, so that a large message costs linear time. */
  private pieces: Buffer[] = [];
  private size = 0;
  private needed = 1;

  /** Throws if the bytes are not DAP. */
  *read(bytes: Buffer): Generator<Message> {
    this.pieces.push(bytes);
    this.size += bytes.length;
    if (this.size < this.needed) {
      return;
    }
    let unread = Buffer.concat(this.pieces);
    for (;;) {
      const start = unread.subarray(0, HEADER_LIMIT).indexOf("\r\n\r\n") + 4;
      const hasHeader = start >= 4;
      const header = unread.toString("utf8", 0, hasHeader ? start : HEADER_LIMIT);
      const length = Number.parseInt(header.slice(PREFIX.length));
      const isSound =
        hasHeader ? length >= 0 && length <= BODY_LIMIT : unread.length < HEADER_LIMIT;
      if (!isSound || !PREFIX.startsWith(header.slice(0, PREFIX.length))) {
        throw new Error(`the answer is not a debugger's: ${JSON.stringify(header.slice(0, 60))}`);
      }
      this.needed = hasHeader ? start + length : unread.length + 1;
      if (unread.length < this.needed) {
        break;
      }
      yield JSON.parse(unread.toString("utf8", start, this.needed)) as Message;
      unread = unread.subarray(this.needed);
    }
    this.pieces = [unread];
    this.size = unread.length;
  }
}
