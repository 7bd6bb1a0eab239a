// The client's side of TLS 1.3 (RFC 8446), with the token as pre-shared key and a fresh P-256 key
// exchange. node:tls cannot do this in desktop VS Code, whose BoringSSL takes such keys only up to
// TLS 1.2. There is one suite and no certificate, so anything else that a server sends is an error.
// It is a filter of bytes, and does no I/O.

import * as crypto from "node:crypto";

const RECORD = { changeCipher: 20, alert: 21, handshake: 22, data: 23 };
const HANDSHAKE = { clientHello: 1, serverHello: 2, encryptedExtensions: 8, finished: 20 };
const EXTENSION = { groups: 10, preSharedKey: 41, versions: 43, keyModes: 45, keyShare: 51 };
const ALERT = { close: 0, illegalParameter: 47, decryptError: 51 };
const [TLS_1_2, TLS_1_3, AES_128_GCM_SHA256, P_256] = [0x0303, 0x0304, 0x1301, 23];
const KEY_MODE_WITH_EXCHANGE = 1;
const [HEADER_SIZE, HASH_SIZE, RANDOM_SIZE, TAG_SIZE, PLAIN_LIMIT] = [5, 32, 32, 16, 1 << 14];
const EMPTY = Buffer.alloc(0);
const ZEROS = Buffer.alloc(HASH_SIZE);
const UNPROVEN = "the peer did not prove that it holds the token";

function integer(size: number, value: number): Buffer {
  const bytes = Buffer.alloc(size);
  bytes.writeUIntBE(value, 0, size);
  return bytes;
}

/** The parts, after their total length in `size` bytes. */
function vector(size: number, ...parts: Buffer[]): Buffer {
  const bytes = Buffer.concat(parts);
  return Buffer.concat([integer(size, bytes.length), bytes]);
}

const hash = (bytes: Buffer) => crypto.createHash("sha256").update(bytes).digest();
const hmac = (key: Buffer, bytes: Buffer) =>
  crypto.createHmac("sha256", key).update(bytes).digest();
const extension = (type: number, ...parts: Buffer[]) =>
  Buffer.concat([integer(2, type), vector(2, ...parts)]);
const handshake = (type: number, ...parts: Buffer[]) =>
  Buffer.concat([integer(1, type), vector(3, ...parts)]);
const header = (type: number, length: number) =>
  Buffer.concat([integer(1, type), integer(2, TLS_1_2), integer(2, length)]);

/** HKDF-Expand-Label, for at most one hash of output. */
function expand(secret: Buffer, label: string, context: Buffer = EMPTY, size = HASH_SIZE): Buffer {
  const info = [integer(2, size), vector(1, Buffer.from(`tls13 ${label}`)), vector(1, context)];
  return hmac(secret, Buffer.concat([...info, integer(1, 1)])).subarray(0, size);
}

const derive = (secret: Buffer, label: string, transcript: Buffer = EMPTY) =>
  expand(secret, label, hash(transcript));
const proof = (secret: Buffer, transcript: Buffer) =>
  hmac(expand(secret, "finished"), hash(transcript));

/** Protects the records of one direction. */
class RecordCipher {
  private readonly key: Buffer;
  private readonly base: Buffer;
  private count = 0n;

  constructor(readonly secret: Buffer) {
    this.key = expand(secret, "key", EMPTY, 16);
    this.base = expand(secret, "iv", EMPTY, 12);
  }

  seal(type: number, content: Buffer): Buffer {
    const head = header(RECORD.data, content.length + 1 + TAG_SIZE);
    const cipher = crypto.createCipheriv("aes-128-gcm", this.key, this.nextNonce()).setAAD(head);
    const body = [cipher.update(content), cipher.update(integer(1, type)), cipher.final()];
    return Buffer.concat([head, ...body, cipher.getAuthTag()]);
  }

  open(record: Buffer): { type: number; content: Buffer } {
    const options = { authTagLength: TAG_SIZE };
    const cipher = crypto.createDecipheriv("aes-128-gcm", this.key, this.nextNonce(), options);
    cipher.setAAD(record.subarray(0, HEADER_SIZE)).setAuthTag(record.subarray(-TAG_SIZE));
    const plain = cipher.update(record.subarray(HEADER_SIZE, -TAG_SIZE));
    try {
      cipher.final();
    } catch {
      throw new Error("TLS failed: a record was changed on its way");
    }
    let end = plain.length - 1;
    while (plain[end] === 0) {
      end--;
    }
    return { type: plain.readUInt8(end), content: plain.subarray(0, end) };
  }

  private nextNonce(): Buffer {
    const nonce = Buffer.from(this.base);
    nonce.writeBigUInt64BE(nonce.readBigUInt64BE(4) ^ this.count++, 4);
    return nonce;
  }
}

/** Gives the server's public key, if it has accepted all that was offered. */
function readServerHello(body: Buffer): Buffer {
  const choices = body.subarray(2 + RANDOM_SIZE); // An empty session id, the suite, no compression.
  const found = new Map<number, Buffer>();
  for (let at = 6; at < choices.length; at += 4 + choices.readUInt16BE(at + 2)) {
    const end = at + 4 + choices.readUInt16BE(at + 2);
    found.set(choices.readUInt16BE(at), choices.subarray(at + 4, end));
  }
  const share = found.get(EXTENSION.keyShare);
  if (
    choices.readUInt32BE(0) !== AES_128_GCM_SHA256 << 8 ||
    !found.get(EXTENSION.versions)?.equals(integer(2, TLS_1_3)) ||
    !found.get(EXTENSION.preSharedKey)?.equals(integer(2, 0)) ||
    share?.readUInt16BE(0) !== P_256
  ) {
    throw new Error(UNPROVEN);
  }
  return share.subarray(4);
}

export function startsLikeTls(bytes: Buffer): boolean {
  return bytes[0] === RECORD.handshake || bytes[0] === RECORD.alert;
}

export class TlsClient {
  private readonly exchange = crypto.createECDH("prime256v1");
  private readonly expected = [
    HANDSHAKE.serverHello,
    HANDSHAKE.encryptedExtensions,
    HANDSHAKE.finished,
  ];
  /** The early secret, and then the handshake secret. */
  private secret: Buffer;
  private transcript: Buffer;
  private ciphers?: { incoming: RecordCipher; outgoing: RecordCipher };
  private unreadRecords: Buffer = EMPTY;
  private unreadHandshake: Buffer = EMPTY;
  /** What was sent before the server had proved itself. */
  private held: Buffer[] = [];

  constructor(
    token: string,
    private readonly write: (wire: Buffer) => void,
  ) {
    this.secret = hmac(ZEROS, hash(Buffer.from(token)));
    this.transcript = this.clientHello();
    write(Buffer.concat([header(RECORD.handshake, this.transcript.length), this.transcript]));
  }

  get isEstablished(): boolean {
    return this.expected.length === 0;
  }

  send(plain: Buffer): void {
    if (!this.isEstablished || !this.ciphers) {
      this.held.push(plain);
      return;
    }
    for (let at = 0; at < plain.length; at += PLAIN_LIMIT) {
      this.write(this.ciphers.outgoing.seal(RECORD.data, plain.subarray(at, at + PLAIN_LIMIT)));
    }
  }

  /** Gives what the bytes decrypt to. After it has thrown, the connection must be closed. */
  receive(wire: Buffer): Buffer {
    const plain: Buffer[] = [];
    let unread = Buffer.concat([this.unreadRecords, wire]);
    while (unread.length >= HEADER_SIZE && unread.length >= HEADER_SIZE + unread.readUInt16BE(3)) {
      const size = HEADER_SIZE + unread.readUInt16BE(3);
      plain.push(this.takeRecord(unread.subarray(0, size)));
      unread = unread.subarray(size);
    }
    this.unreadRecords = unread;
    return Buffer.concat(plain);
  }

  private clientHello(): Buffer {
    const share = [integer(2, P_256), vector(2, this.exchange.generateKeys())];
    const identities = vector(2, vector(2, Buffer.from("moonstep")), integer(4, 0));
    const binders = vector(2, vector(1, ZEROS));
    const hello = handshake(
      HANDSHAKE.clientHello,
      integer(2, TLS_1_2),
      crypto.randomBytes(RANDOM_SIZE),
      vector(1),
      vector(2, integer(2, AES_128_GCM_SHA256)),
      vector(1, integer(1, 0)),
      vector(
        2,
        extension(EXTENSION.versions, vector(1, integer(2, TLS_1_3))),
        extension(EXTENSION.groups, vector(2, integer(2, P_256))),
        extension(EXTENSION.keyShare, vector(2, ...share)),
        extension(EXTENSION.keyModes, vector(1, integer(1, KEY_MODE_WITH_EXCHANGE))),
        extension(EXTENSION.preSharedKey, identities, binders),
      ),
    );
    const binder = proof(derive(this.secret, "ext binder"), hello.subarray(0, -binders.length));
    binder.copy(hello, hello.length - HASH_SIZE);
    return hello;
  }

  private takeRecord(record: Buffer): Buffer {
    if (record[0] === RECORD.changeCipher && !this.isEstablished) {
      return EMPTY;
    }
    const { type, content } = this.ciphers?.incoming.open(record) ?? {
      type: record[0],
      content: record.subarray(HEADER_SIZE),
    };
    if (type === RECORD.data && this.isEstablished) {
      return content;
    }
    if (type === RECORD.handshake) {
      this.takeHandshake(content);
    } else if (type !== RECORD.alert) {
      throw new Error("TLS failed: an unexpected record");
    } else if (content[1] === ALERT.decryptError || content[1] === ALERT.illegalParameter) {
      throw new Error("wrong token: the client's and the server's differ");
    } else if (content[1] !== ALERT.close) {
      throw new Error(`TLS failed: alert ${content.readUInt8(1)}`);
    }
    return EMPTY;
  }

  private takeHandshake(bytes: Buffer): void {
    let unread = Buffer.concat([this.unreadHandshake, bytes]);
    while (unread.length >= 4) {
      const size = 4 + unread.readUIntBE(1, 3);
      if (unread[0] !== this.expected[0] || size > PLAIN_LIMIT) {
        throw new Error(UNPROVEN);
      }
      if (unread.length < size) {
        break;
      }
      // The keys change after these two, so nothing may follow them in their record.
      if (unread[0] !== HANDSHAKE.encryptedExtensions && unread.length > size) {
        throw new Error(UNPROVEN);
      }
      this.takeMessage(unread.subarray(0, size));
      unread = unread.subarray(size);
    }
    this.unreadHandshake = unread;
  }

  private takeMessage(message: Buffer): void {
    const body = message.subarray(4);
    const before = this.transcript;
    this.transcript = Buffer.concat([before, message]);
    if (!this.ciphers) {
      this.changeKeys(this.exchange.computeSecret(readServerHello(body)), "hs");
    } else if (message[0] === HANDSHAKE.finished) {
      const { incoming, outgoing } = this.ciphers;
      const wanted = proof(incoming.secret, before);
      if (body.length !== HASH_SIZE || !crypto.timingSafeEqual(body, wanted)) {
        throw new Error(UNPROVEN);
      }
      const finished = handshake(HANDSHAKE.finished, proof(outgoing.secret, this.transcript));
      this.write(outgoing.seal(RECORD.handshake, finished));
      this.changeKeys(ZEROS, "ap");
    }
    this.expected.shift();
    if (this.isEstablished) {
      this.send(Buffer.concat(this.held.splice(0)));
    }
  }

  private changeKeys(material: Buffer, stage: "hs" | "ap"): void {
    this.secret = hmac(derive(this.secret, "derived"), material);
    const cipher = (side: string) =>
      new RecordCipher(derive(this.secret, `${side} ${stage} traffic`, this.transcript));
    this.ciphers = { incoming: cipher("s"), outgoing: cipher("c") };
  }
}
