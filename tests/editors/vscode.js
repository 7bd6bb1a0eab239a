// Drives real VS Code with the packaged extension. The tests share one window.
//     node vscode.js BUILD
// With MOONSTEP_SCREENSHOTS=FOLDER, each test leaves pictures there.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const { after, before, test } = require("node:test");
const { awaitLine, startEditor, startSshd } = require("./code-server");
const { Workbench } = require("./workbench");

/** A program that is blocked on its input has taken a breakpoint once it shows so. */
const UNVERIFIED = ".debug-breakpoints .codicon-debug-breakpoint-unverified";
const RECORDING = ".statusbar-item[id$='moonstep.recording']";
const RELOAD = ".statusbar-item[id$='moonstep.reload']";
const PICKER = ".quick-input-box input[placeholder='The process to debug']";

const cleanUps = [];
const build = path.resolve(process.argv[2]);
let editor, env, bin;

before(async () => {
  const started = await startEditor(build, cleanUps);
  editor = new Workbench(started.page, started.folder);
  ({ env, bin } = started);
});

after(async () => {
  for (const cleanUp of cleanUps.reverse()) {
    await cleanUp();
  }
});

function scenario(name, file, body) {
  test(name, async (context) => {
    try {
      await editor.open(file);
      await body(context);
    } catch (error) {
      const dialogs = await editor.page.locator(".monaco-dialog-box").allInnerTexts();
      // meson cannot read a report with a blank line.
      error.message = [...dialogs, error.message].join("\n").replace(/\n\s*\n/g, "\n").trim();
      throw error;
    } finally {
      await editor.screenshot(name);
      await editor.press("Escape");
      await editor.press("Shift+F5");
      await editor.ended();
      await editor.command("Remove All Breakpoints");
      await editor.command("Notifications: Clear All Notifications");
    }
  });
}

function startGreeter(options, token = "") {
  const program = spawn(`${build}/debugserver/moonstep`, [...options, "greeter.lua"], {
    cwd: editor.folder,
    env: { ...env, MOONSTEP_TOKEN: token },
  });
  cleanUps.push(() => program.kill("SIGKILL"));
  return program;
}

function newToken() {
  return execFileSync(`${build}/clients/moonstep-cli`, ["token"], { encoding: "utf8" }).trim();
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

/** Its copy of a source has the file's name, so a later test would open that tab. */
async function closeSnapshot(file) {
  await editor.click("Stop (");
  await editor.ended();
  await editor.command("View: Close All Editors");
  await editor.seesNo(".tab");
  fs.rmSync(file);
}

async function pickProcess({ pid }) {
  await editor.sees(PICKER);
  await editor.pick(`process ${pid},`, `process ${pid},`);
  await editor.sees(UNVERIFIED);
}

// VS Code opens the Debug Console by itself only for a window's first session.
scenario("a first launch in the terminal leaves the terminal in front", "greeter.lua", async () => {
  const settings = { program: "greeter.lua", console: "integratedTerminal" };
  await configure({ request: "launch", name: "Terminal", ...settings });
  await editor.breakAt("count");
  await editor.startUntil(".debug-toolbar");
  await editor.sees(".xterm-rows", "listening on");
  fs.rmSync(path.join(editor.folder, ".vscode/launch.json"));
  await editor.find(".terminal-wrapper.active .xterm").click();
  await editor.enter("Ada");
  await editor.stoppedAt("count");
  await editor.sees(".panel .action-item.checked", "Terminal");
  await editor.click("Stop (");
  await editor.ended();
  await editor.command("View: Show Run and Debug");
  await editor.sees(".welcome-view-content", "create a launch.json file");
  await editor.command("Debug Console: Focus on Debug Console View");
});

scenario("F5 with no launch.json: stop, look, edit and step", "shop.lua", async () => {
  await editor.runTo("cash");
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
  await editor.runTo("width");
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

scenario("save a snapshot, and open its file", "options.lua", async () => {
  await editor.runTo("width");
  await editor.command("View: Show Explorer");
  await editor.command("Moonstep: Save Snapshot");
  await editor.sees(".quick-input-widget .monaco-button", "OK");
  await editor.sees(".quick-input-list .monaco-list-row", "..");
  await editor.find(".quick-input-widget .monaco-button", "OK").click();
  const saved = editor.find(".explorer-folders-view .monaco-list-row", "state.moonstep");
  await saved.waitFor();
  const file = path.join(editor.folder, "state.moonstep");
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  await editor.click("Stop (");
  await editor.ended();

  await saved.click();
  await editor.stoppedAt("width");
  await editor.printed("It is read-only");
  await editor.evaluate("reads = 1", "a snapshot cannot be changed");
  await editor.command("Moonstep: Show What Holds the Memory");
  await editor.printed("list (local of the main chunk");
  await editor.command("Moonstep: Show Retainers");
  await editor.sees(".quick-input-message", "what keeps its value alive");
  await editor.page.keyboard.insertText("getmetatable(options)");
  await editor.press("Enter");
  await editor.printed("getmetatable(options) (local of the main chunk");
  await closeSnapshot(file);
  await editor.command("View: Show Run and Debug");
});

scenario("a capture saves its line, and the program runs on", "options.lua", async () => {
  await editor.moveTo("width");
  await editor.command("Moonstep: Capture a Snapshot Here");
  await editor.sees(".quick-input-message", "A condition");
  await editor.enter("#list > 0");
  await editor.startUntil(".notification-list-item", "Saved capture-1.moonstep");
  await editor.ended();
  await editor.find(".notification-list-item .monaco-button", "Open").click();
  await editor.stoppedAt("width");
  await editor.printed("for a capture");
  await closeSnapshot(path.join(editor.folder, "capture-1.moonstep"));
});

scenario("watch a value, and go back to who wrote it", "shop.lua", async () => {
  // A quick step can collapse the tree.
  const tillHas = (name, value) =>
    editor.repeatUntil(editor.row(name, value), () => editor.expand("Upvalues", "shop", "till"));
  await editor.runTo("cost");
  await editor.click("Step Back");
  await editor.sees(".notification-toast", "no history");
  await editor.click("Start Recording");
  await editor.sees(RECORDING, "Recording");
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
  await editor.sees(RECORDING, "In the past");
  await tillHas("sales", "1");
  for (const cash of ["108", "100"]) {
    await editor.click("Reverse");
    await tillHas("cash", cash);
    await editor.stoppedAt("cash");
  }
  await editor.sees(RECORDING, "In the past");
  await editor.screenshot("past");

  await editor.breakAt("print");
  await editor.click("Restart");
  await editor.stoppedAt("print");
  await editor.seesNo(".debug-breakpoints .monaco-list-row", "cash");
  await editor.sees(RECORDING, "Recording");
  await editor.click("Step Back");
  await editor.stoppedAt("sales");
});

scenario("hovers follow scope, and an error and its exit code are told", "scopes.lua", async () => {
  await editor.runTo("stop");
  await editor.sees(".debug-inline-value", /size\s=\s2/);
  await editor.seesNo(".debug-inline-value", /math|text/);
  await editor.hover("inner", "size", "2");
  await editor.plainHover("outer", "size", "1000");
  await editor.screenshot("hover");
  await editor.press("F5");
  await editor.sees(".exception-widget .title", "occurred: too small");
  await editor.screenshot("error");
  await editor.press("F5");
  await editor.sees(".notification-toast", "The program exited with code 1.");
});

scenario("one click debugs one busted test, among dimmed libraries", "till_spec.lua", async () => {
  await editor.breakAt("sum");
  await editor.page.getByRole("button", { name: "Debug Test", exact: true }).nth(1).click();
  await editor.stoppedAt("sum");
  await editor.sees(".debug-call-stack", /Show \d+ More/);
  await editor.screenshot("busted");
  await editor.press("F11");
  await editor.stoppedAt("next");
  await editor.press("F5");
  await editor.printed("1 success / 0 failures / 0 errors");
});

scenario("Restart Frame and Jump to Cursor", "shop.lua", async () => {
  await editor.runTo("cash");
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
  await editor.sees(RECORDING, "Recording");
  await editor.command("Moonstep: Stop Recording");
  await editor.seesNo(RECORDING);
  await editor.command("Remove All Breakpoints");
  await editor.press("F5");
  await editor.printed("cash: 112");
});

scenario("a profile opens in the viewer", "mill.lua", async () => {
  await editor.runTo("start");
  await editor.command("Remove All Breakpoints");
  await editor.press("F5");
  await editor.command("Moonstep: Take a Profile");
  await editor.sees(".notification-toast", /Profiling: (?!0\.00)[\d.]+ s of CPU time/);
  await editor.find(".notification-toast .monaco-button", "Cancel").click();
  await editor.sees(".tab.active", ".cpuprofile");
  const viewer = editor.page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
  await viewer.getByText("grind").first().waitFor();
});

scenario("saving reloads a file, unless it has a mistake", "tariff.lua", async () => {
  await editor.runTo("after");
  await editor.printed("before: 8");
  await editor.moveTo("price");
  await editor.typeAndSave("quantity = ");
  await editor.sees(".notification-toast", /not reloaded: line \d+: .* near 'return'/);
  await editor.typeAndSave("10 ");
  await editor.sees(".statusbar", "Reloaded tariff.lua");
  await editor.seesNo(RELOAD);

  await editor.command("File: Toggle Auto Save");
  await editor.page.keyboard.insertText("+ 1 ");
  await editor.sees(RELOAD, "Reload tariff.lua");
  await editor.screenshot("auto-save");
  await editor.command("File: Toggle Auto Save");
  await editor.find(RELOAD).click();
  await editor.seesNo(RELOAD);
  await editor.press("F5");
  await editor.printed("after: 44");
  await editor.seesNo(".repl .output", "changed on disk");
});

scenario("saving a copy that the program does not run asks first", "tariff.lua", async () => {
  const file = path.join(editor.folder, "tariff.lua");
  await editor.runTo("after");
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("* 4", "* 100"));
  await editor.sees(".editor-instance .view-line", /\*\s100/);
  await editor.seesNo(".statusbar", "Reloaded"); // The last test's message stays for a while.
  await editor.moveTo("price");
  await editor.press("Control+S");
  await editor.sees(".notification-toast", "runs other text than the one that was edited");
  await editor.find(".notification-toast .monaco-button", "Reload Anyway").click();
  await editor.sees(".statusbar", "Reloaded tariff.lua");
  await editor.press("F5");
  await editor.printed("after: 1100");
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
  const token = newToken();
  const program = startGreeter(["--listen", "0", "--wait"], token);
  const port = Number(await awaitLine(program.stderr, /listening on \S+:(\d+)/));
  await configure({ request: "attach", name: "Guarded", port });
  await editor.breakAt("count");
  await editor.startUntil(".quick-input-widget", `Token for localhost:${port}`);
  await editor.enter("short");
  await editor.sees(".quick-input-widget", "at least 32 random characters");
  await editor.find(".quick-input-box input").fill("");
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

  writeProjectFile("settings.json", { "moonstep.cliPath": "${workspaceFolder}/absent-cli" });
  await configure({ request: "launch", name: "Shop", program: "shop.lua" });
  await editor.startUntil(".notification-toast", `Cannot find ${editor.folder}/absent-cli.`);
  writeProjectFile("settings.json", {});
});

// From here on, the extension has no programs.

scenario("alone, it says what a launch needs, and attaches to a port", "greeter.lua", async () => {
  fs.rmSync(bin, { recursive: true });
  await editor.startUntil(".notification-toast", "Moonstep needs moonstep-cli");

  const token = randomBytes(32).toString("hex");
  const program = startGreeter(["--listen", "0", "--wait"], token);
  const address = await awaitLine(program.stderr, /listening on (\S+)/);
  await editor.breakAt("count");
  await editor.command("Moonstep: Attach to Host and Port");
  await editor.sees(".quick-input-widget", "Where the program listens");
  await editor.enter(address);
  await editor.sees(".quick-input-widget", `Token for ${address}`);
  await editor.enter(token);
  program.stdin.write("Ada\n");
  await editor.stoppedAt("count");
  await editor.row("name", '"Ada"').waitFor();
  program.kill("SIGKILL");
  await editor.sees(".notification-toast", "The connection to the program was lost");
});

scenario("alone, it launches through ssh", "shop.lua", async (context) => {
  const far = path.join(editor.folder, "../far side");
  const { via, obstacle } = await startSshd(far, build, env, cleanUps);
  if (obstacle) {
    context.skip(obstacle);
    return;
  }
  const text = fs.readFileSync(path.join(editor.folder, "shop.lua"), "utf8");
  fs.writeFileSync(`${far}/shop.lua`, text.replaceAll("\n", "\r\n"));
  await configure({ request: "launch", name: "Far", via, cwd: far, program: "${file}" });
  await editor.runTo("cash");
  await editor.evaluate("arg[0]", `${far}/shop.lua`);
  await editor.seesNo(".repl .output", "differs");

  await editor.open("tariff.lua");
  await editor.moveTo("price");
  await editor.typeAndSave(" ");
  await editor.sees(".statusbar", "The program has not loaded tariff.lua");
  await editor.seesNo(RELOAD); // The sessions that failed to start wait for nothing.
  await editor.press("Shift+F5");
  await editor.ended();

  const pathMappings = [{ localRoot: "elsewhere", remoteRoot: "/srv/app" }];
  const settings = { via, pathMappings, program: `${far}/shop.lua`, stopOnEntry: true };
  await configure({ request: "launch", name: "Unmapped", ...settings });
  await editor.startUntil(".debug-toolbar");
  await editor.sees(".debug-call-stack .stack-frame", "main chunk");
  await editor.sees(".editor-instance .view-line", "local prices");
  await editor.open("tariff.lua");
  await editor.moveTo("price");
  await editor.typeAndSave(" ");
  await editor.sees(".notification-toast", "no entry of pathMappings covers it");
});
