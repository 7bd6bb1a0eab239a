// Drives real VS Code with the packaged extension. The tests share one window.
//     node vscode.js BUILD
// With MOONSTEP_SCREENSHOTS=FOLDER, each test leaves pictures there.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { awaitLine, startEditor } = require("./code-server");
const { Workbench } = require("./workbench");

/** A program that is blocked on its input has taken a breakpoint once it shows so. */
const UNVERIFIED = ".debug-breakpoints .codicon-debug-breakpoint-unverified";
const PICKER = ".quick-input-box input[placeholder='The process to debug']";

const cleanUps = [];
let editor, env;

before(async () => {
  const started = await startEditor(path.resolve(process.argv[2]), cleanUps);
  editor = new Workbench(started.page, started.folder);
  env = started.env;
});

after(async () => {
  for (const cleanUp of cleanUps.reverse()) {
    await cleanUp();
  }
});

function scenario(name, file, body) {
  test(name, async () => {
    try {
      await editor.open(file);
      await body();
    } catch (error) {
      error.message = error.message.trim(); // meson cannot read a report with a blank line.
      throw error;
    } finally {
      await editor.screenshot(name);
      await editor.press("Escape");
      await editor.press("Shift+F5");
      await editor.ended();
      await editor.command("Remove All Breakpoints");
    }
  });
}

function startGreeter(options, token = "") {
  const program = spawn("moonstep", [...options, "greeter.lua"], {
    cwd: editor.folder,
    env: { ...env, MOONSTEP_TOKEN: token },
  });
  cleanUps.push(() => program.kill("SIGKILL"));
  return program;
}

function greeting(program) {
  return awaitLine(program.stdout, /(.+)/);
}

function writeProjectFile(name, contents) {
  fs.mkdirSync(path.join(editor.folder, ".vscode"), { recursive: true });
  fs.writeFileSync(path.join(editor.folder, ".vscode", name), JSON.stringify(contents));
}

async function configure(configuration) {
  writeProjectFile("launch.json", { configurations: [{ type: "moonstep", ...configuration }] });
  await editor.command("View: Show Run and Debug");
  await editor.sees(".start-debug-action-item", configuration.name);
}

async function pickProcess({ pid }) {
  await editor.sees(PICKER);
  await editor.pick(`process ${pid},`, `process ${pid},`);
  await editor.sees(UNVERIFIED);
}

scenario("F5 with no launch.json: stop, look, edit and step", "shop.lua", async () => {
  await editor.breakAt("cash");
  await editor.press("F5");
  await editor.stoppedAt("cash");
  await editor.row("due", "8").waitFor();
  await editor.sees(".debug-inline-value", /cost\s=\s8/);

  await editor.expand("Upvalues", "prices");
  await editor.setVariable("cake", "10");
  await editor.row("prices", ".*cake = 10.*").waitFor();
  await editor.hover("cash", "cash", "100");

  await editor.press("F10");
  await editor.stoppedAt("sales");
  await editor.evaluate("shop.till.cash * 2", "216");
  await editor.press("F5");
  await editor.row("due", "15").waitFor();
  await editor.printed("2 x tea: 8");

  await editor.command("Remove All Breakpoints");
  await editor.press("F5");
  await editor.printed("cash: 126");
  await editor.ended();
});

scenario("a hover waits for a click, and ranges count from 1", "options.lua", async () => {
  await editor.breakAt("width");
  await editor.press("F5");
  await editor.stoppedAt("width");
  const button = editor.find(".debug-hover-widget .lazy .lazy-button");
  await editor.repeatUntil(button, () => editor.pointAt("width", "width"));
  await editor.row("reads", "0").waitFor();
  await button.click();
  await editor.sees(".debug-hover-widget .value", /^80$/);
  await editor.press("Escape");
  await editor.evaluate("'read ' .. reads", "read 1");
  await editor.expand("list");
  await editor.row(String.raw`\[101\.\.200\]`).waitFor();
  await editor.command("Remove All Breakpoints");
  await editor.press("F5");
  await editor.ended();
});

scenario("watch a value, and go back to who wrote it", "shop.lua", async () => {
  // A quick step can collapse the tree.
  const tillHas = (name, value) =>
    editor.repeatUntil(editor.row(name, value), () => editor.expand("Upvalues", "shop", "till"));
  await editor.breakAt("cost");
  await editor.press("F5");
  await editor.stoppedAt("cost");
  await editor.click("Step Back");
  await editor.sees(".notification-toast", "no history");
  await editor.click("Start Recording");
  await editor.sees(".statusbar", "Recording from here on");
  await editor.command("Remove All Breakpoints");

  await editor.expand("Upvalues", "shop", "till");
  await editor.contextMenu(editor.row("cash"), "Break on Value Change");
  await editor.sees(".debug-breakpoints", "cash");
  for (const cash of ["108", "117"]) {
    await editor.press("F5");
    await editor.printed(`to ${cash}`);
    await tillHas("cash", cash);
  }
  for (const mark of ["sales", "print"]) {
    await editor.press("F10");
    await editor.stoppedAt(mark);
  }
  await tillHas("sales", "2");
  await editor.click("Step Back");
  await editor.stoppedAt("sales");
  await tillHas("sales", "1");
  for (const cash of ["108", "100"]) {
    await editor.click("Reverse");
    await tillHas("cash", cash);
    await editor.stoppedAt("cash");
  }
});

scenario("Restart Frame and Jump to Cursor", "shop.lua", async () => {
  await editor.breakAt("cash");
  await editor.press("F5");
  await editor.stoppedAt("cash");
  // The callers are drawn a moment after the top frame, and a click then can land on one of them.
  await editor.sees(".debug-call-stack .stack-frame", "main chunk");
  await editor.row("due", "8").waitFor();
  await editor.contextMenu(editor.find(".debug-call-stack .stack-frame", "sell"), "Restart Frame");
  await editor.stoppedAt("cost");
  await editor.press("F5");
  await editor.stoppedAt("cash");
  await editor.moveTo("print");
  await editor.command("Debug: Jump to Cursor");
  await editor.stoppedAt("print");
  await editor.command("Moonstep: Start Recording");
  await editor.sees(".statusbar", "Recording from here on");
  await editor.command("Moonstep: Stop Recording");
  await editor.sees(".statusbar", "Recording stopped");
  await editor.command("Remove All Breakpoints");
  await editor.press("F5");
  await editor.printed("cash: 112");
});

scenario("saving reloads a file, unless it has a mistake", "tariff.lua", async () => {
  await editor.breakAt("after");
  await editor.press("F5");
  await editor.stoppedAt("after");
  await editor.printed("before: 8");
  await editor.moveTo("price");
  await editor.typeAndSave("quantity = ");
  await editor.sees(".notification-toast", /not reloaded: line \d+: .* near 'return'/);
  await editor.typeAndSave("10 ");
  await editor.sees(".statusbar", "Reloaded tariff.lua");
  await editor.press("F5");
  await editor.printed("after: 40");
});

scenario("attach to a picked process, which outlives the session", "greeter.lua", async () => {
  const program = startGreeter(["--listen", "0"]);
  await awaitLine(program.stderr, /listening on (\S+)/);
  await editor.breakAt("greeting");
  await editor.command("Moonstep: Attach to Process");
  await pickProcess(program);
  program.stdin.write("Ada\n");
  await editor.stoppedAt("greeting");
  await editor.expand("Upvalues", "visits");
  await editor.setVariable("count", "41");
  await editor.click("Disconnect");
  await editor.ended();
  assert.equal(await greeting(program), "hello Ada #41");

  await configure({ request: "attach", name: "Picked", pid: "${command:pickProcess}" });
  await editor.startUntil(PICKER);
  await pickProcess(program);
  program.stdin.end();
  assert.deepEqual(await once(program, "exit"), [0, null]);
});

scenario("attach with a token, which is asked for once", "greeter.lua", async () => {
  const newToken = () => execFileSync("moonstep-cli", ["token"], { env, encoding: "utf8" }).trim();
  const token = newToken();
  const program = startGreeter(["--listen", "0", "--wait"], token);
  const port = Number(await awaitLine(program.stderr, /listening on \S+:(\d+)/));
  await configure({ request: "attach", name: "Guarded", port });
  await editor.breakAt("count");
  await editor.startUntil(".quick-input-widget", `Token for localhost:${port}`);
  await editor.enter(newToken());
  await editor.sees(".quick-input-widget", "That token was wrong");
  await editor.screenshot("token");
  await editor.enter(token);

  program.stdin.write("Ada\n");
  await editor.stoppedAt("count");
  await editor.expand("Upvalues", "visits");
  await editor.setVariable("count", "6");
  await editor.press("F10");
  await editor.stoppedAt("greeting");
  await editor.hover("greeting", "count", "7");
  await editor.evaluate("name = name:upper(); return name", "ADA");
  await editor.click("Disconnect");
  await editor.ended();
  assert.equal(await greeting(program), "hello ADA #7");

  await editor.startUntil(UNVERIFIED);
  await editor.click("Disconnect");
  await editor.ended();
  await editor.command("Moonstep: Forget Tokens");
  await editor.startUntil(".quick-input-widget", `Token for localhost:${port}`);
});

scenario("a refused connection and a missing moonstep-cli are named", "shop.lua", async () => {
  // The near end of a connection holds a port on which nothing can listen.
  const server = net.createServer((peer) => peer.unref()).listen(0, "127.0.0.1");
  await once(server.unref(), "listening");
  const holder = net.connect(server.address().port, "127.0.0.1");
  await once(holder.unref(), "connect");
  const port = holder.localPort;
  await configure({ request: "attach", name: "Nobody", host: "127.0.0.1", port });
  await editor.startUntil(".monaco-dialog-box", `127.0.0.1:${port}: connection refused`);
  await editor.press("Escape");

  writeProjectFile("settings.json", { "moonstep.cliPath": "absent-cli" });
  await configure({ request: "launch", name: "Shop", program: "shop.lua" });
  await editor.startUntil(".notification-toast", "Cannot find absent-cli. Install Moonstep");
});
