// The adapter inside the VS Code extension, against real programs and with no editor.
//     node relay.js BUILD
"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { createHash, randomBytes } = require("node:crypto");
const { EventEmitter, once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const os = require("node:os");
const path = require("node:path");
const { after, test } = require("node:test");
const tls = require("node:tls");
const { openPort, parseAddress } = require("../../clients/vscode/out/remote/port");
const { Relay } = require("../../clients/vscode/out/remote/relay");
const { openVia, viaWords } = require("../../clients/vscode/out/remote/via");
const { awaitLine, startSshd } = require("./code-server");

const build = path.resolve(process.argv[2]);
const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "moonstep-relay-")));
const env = { ...process.env, MOONSTEP_RUNTIME_DIR: `${folder}/servers` };
const cleanUps = [() => fs.rmSync(folder, { recursive: true, force: true })];
const TOKEN = randomBytes(32).toString("hex");

after(() => cleanUps.reverse().forEach((cleanUp) => cleanUp()));

class Editor {
  constructor(open) {
    this.messages = [];
    this.arrivals = new EventEmitter();
    this.sequence = 0;
    this.relay = new Relay(open);
    this.relay.onDidSendMessage((message) => {
      this.messages.push(message);
      this.arrivals.emit("message");
    });
    cleanUps.push(() => this.relay.close());
  }

  async find(accept) {
    while (!this.messages.some(accept)) {
      await once(this.arrivals, "message");
    }
    return this.messages.find(accept);
  }

  request(command, settings = {}) {
    const seq = ++this.sequence;
    this.relay.handleMessage({ type: "request", seq, command, arguments: settings });
    return this.find((message) => message.request_seq === seq);
  }

  async output(category) {
    return (await this.find(({ body }) => body?.category === category)).body.output;
  }

  /** Gives why it failed, if it did. */
  async begin(command, settings) {
    await this.request("initialize", { adapterID: "moonstep" });
    const response = this.request(command, settings);
    await this.request("configurationDone");
    return (await response).message;
  }
}

async function startProgram(token) {
  const words = ["--listen", "0", "--wait", "-e", "repeat until done; os.exit(3)"];
  const options = { env: { ...env, MOONSTEP_TOKEN: token } };
  const program = spawn(`${build}/debugserver/moonstep`, words, options);
  cleanUps.push(() => program.kill("SIGKILL"));
  return parseAddress(await awaitLine(program.stderr, /listening on (\S+)/));
}

function dial(address, token) {
  return new Editor((handlers) => openPort(address, token, handlers));
}

/** Gives the address of a server that treats each connection with `serve`. */
async function listen(serve) {
  const server = net.createServer({ noDelay: true }, (socket) => serve(socket.on("error", Object)));
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { host: "127.0.0.1", port: server.address().port };
}

test("large messages and the exit code arrive", async () => {
  const editor = dial(await startProgram(""), "");
  assert.equal(await editor.begin("attach", { stopTimeout: "60", skipFiles: "a" }), undefined);
  const text = "é😀".repeat(50_000);
  const { body } = await editor.request("evaluate", { expression: `'${text}'`, exact: true });
  assert.equal(body.values[0].value, text);
  void editor.request("evaluate", { expression: "done = true", context: "repl" });
  assert.equal(await editor.output("important"), "The program exited with code 3.\n");
});

test("only the same token on both sides connects", async () => {
  const [guarded, open] = [await startProgram(TOKEN), await startProgram("")];
  assert.match(await dial(guarded, "").begin("attach"), /needs its token/);
  assert.match(await dial(guarded, `${TOKEN}0`).begin("attach"), /^wrong token/);
  assert.match(await dial(open, TOKEN).begin("attach"), /^the server has no token/);
  const editor = dial(guarded, TOKEN);
  assert.equal(await editor.begin("attach"), undefined);
  const { body } = await editor.request("evaluate", { expression: "('x'):rep(1e5)", exact: true });
  assert.equal(body.values[0].value.length, 1e5);
});

test("a server resumes no session, and takes no suite without forward secrecy", async () => {
  const address = await startProgram(TOKEN);
  const shakeHands = async (ciphers, token, session) => {
    const psk = createHash("sha256").update(token).digest();
    const pskCallback = () => ({ identity: "moonstep", psk });
    const options = { ciphers, pskCallback, session, checkServerIdentity: () => undefined };
    const socket = tls.connect({ ...address, maxVersion: "TLSv1.2", ...options });
    cleanUps.push(() => socket.destroy());
    await once(socket, "secureConnect");
    return socket.getSession();
  };
  const session = await shakeHands("PSK", TOKEN);
  await assert.rejects(shakeHands("PSK", "another", session), /bad record mac/);
  await assert.rejects(shakeHands("kPSK", TOKEN), /handshake failure/);
});

test("another kind of server is named as such", async () => {
  const address = await listen((socket) => socket.end("HTTP/1.1 400 Bad Request\r\n"));
  assert.match(await dial(address, "").begin("attach"), /not a debugger's: "HTTP/);
});

test("addresses and commands are read as people type them", () => {
  assert.deepEqual(parseAddress(" 80"), { host: "localhost", port: 80 });
  assert.deepEqual(parseAddress("[::1]:80"), { host: "::1", port: 80 });
  assert.deepEqual(["::1:80", "a:0", "a:65536", "a"].filter(parseAddress), []);
  const words = viaWords(String.raw`ssh -i C:\keys\a 'b c'"d\"" e\ f ''`);
  assert.deepEqual(words, ["ssh", "-i", "C:\\keys\\a", 'b cd"', "e f", ""]);
  assert.throws(() => viaWords("ssh 'a"), /not closed/);
  assert.throws(() => viaWords(" "), /must be a command/);
});

test("through ssh, arguments stay text, the token arrives, and failures are named", async (t) => {
  const { via, obstacle } = await startSshd(`${folder}/far`, build, env, cleanUps);
  if (obstacle) {
    t.skip(obstacle);
    return;
  }
  const go = (command, token = "") => new Editor((handlers) => openVia(command, token, handlers));
  fs.writeFileSync(`${folder}/far/echo.lua`, "print(table.concat(arg, '|'))");
  const [editor, args] = [go(via), ["a b", "$(id)", "'\";#", "é"]];
  assert.equal(await editor.begin("launch", { via, program: "~/echo.lua", args }), undefined);
  assert.equal(await editor.output("stdout"), `${args.join("|")}\n`);

  const { port } = await startProgram(TOKEN);
  assert.match(await go(via).begin("attach", { port }), /needs its token/);
  assert.equal(await go(via, TOKEN).begin("attach", { port }), undefined);

  assert.match(await go(`${via} env PATH=/nowhere`).begin("launch"), /Install Moonstep on the far/);
  assert.match(await go(`${via} echo hello;`).begin("launch"), /shell must print nothing/);
  assert.match(await go("absent-command").begin("launch"), /absent-command: it is not on PATH/);
});
