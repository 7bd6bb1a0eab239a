// Starts VS Code with the packaged extension, on a copy of the fixtures, and opens it in Chromium.
"use strict";

const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { chromium } = require("playwright-core");

const EXTENSION = path.join(__dirname, "../../build/moonstep.vsix");
/** The longest wait for anything. Only a failing test, or a very busy machine, comes near it. */
const DEADLINE_MILLISECONDS = 120_000;

const SETTINGS = {
  "breadcrumbs.enabled": false,
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "editor.stickyScroll.enabled": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "json.schemaDownload.enable": false,
  "npm.fetchOnlinePackageInfo": false,
  "remote.autoForwardPorts": false,
  "telemetry.telemetryLevel": "off",
  "terminal.integrated.gpuAcceleration": "off",
  "window.title": "${rootName}",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

const START_KEY = "F7";
const KEYS = [
  { key: START_KEY, command: "workbench.action.debug.start", when: "debugState == 'inactive'" },
];

function which(program) {
  const found = execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" });
  return fs.realpathSync(found.trim());
}

/** Gives the first group of the first line that matches. */
async function awaitLine(stream, pattern) {
  for await (const line of readline.createInterface({ input: stream })) {
    const match = pattern.exec(line);
    if (match) {
      stream.resume();
      return match[1];
    }
  }
  throw new Error(`the output ended without ${pattern}`);
}

/** conda-forge's wrapper script splits its arguments at spaces, and takes any node from PATH. */
function codeServerCommand(home) {
  const prefix = path.join(which("code-server"), "../..");
  const entry = path.join(prefix, "share/code-server/out/node/entry.js");
  const folders = ["--user-data-dir", `${home}/data`, "--extensions-dir", `${home}/extensions`];
  return [path.join(prefix, "bin/node"), entry, ...folders];
}

/** Puts the programs where a platform's package has them. They are not on the editor's PATH. */
function addPrograms(extensions, build) {
  const extension = fs.readdirSync(extensions).find((name) => name.startsWith("moonstep."));
  const bin = path.join(extensions, extension, "bin");
  fs.mkdirSync(bin);
  fs.symlinkSync(`${build}/clients/moonstep-cli`, `${bin}/moonstep-cli`);
  fs.symlinkSync(`${build}/debugserver/moonstep`, `${bin}/moonstep`);
  return bin;
}

/** Gives a `via` that reaches a new sshd, on whose PATH the build's moonstep-cli is. */
async function startSshd(folder, build, env, cleanUps) {
  const script = path.join(__dirname, "../e2e/fixtures/sshd.lua");
  const words = [script, folder, `${build}/clients:${process.env.PATH}`];
  const server = spawn("lua5.4", words, { env, stdio: ["ignore", "pipe", "ignore"] });
  cleanUps.push(() => server.kill("SIGKILL"));
  const answer = await awaitLine(server.stdout, /(.+)/);
  return answer === "ready" ? { via: `ssh -F '${folder}/config' far` } : { obstacle: answer };
}

/** Each thing that it starts adds to `cleanUps` what ends it. */
async function startEditor(build, cleanUps) {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "moonstep-vscode-")));
  cleanUps.push(() => fs.rmSync(home, { recursive: true, force: true, maxRetries: 10 }));
  const folder = path.join(home, "shop");
  fs.cpSync(path.join(__dirname, "fixtures"), folder, { recursive: true });
  fs.mkdirSync(`${home}/data/User`, { recursive: true });
  fs.writeFileSync(`${home}/data/User/settings.json`, JSON.stringify(SETTINGS));
  fs.writeFileSync(`${home}/data/User/keybindings.json`, JSON.stringify(KEYS));
  const env = {
    HOME: home,
    HISTFILE: "", // A terminal's shell would write it while the folder is being removed.
    PATH: process.env.PATH,
    MOONSTEP_RUNTIME_DIR: `${home}/servers`,
    EXTENSIONS_GALLERY: "{}",
    VSCODE_CLI: "1", // Keeps this PATH, in place of that of a login shell.
  };

  const [node, ...words] = codeServerCommand(home);
  execFileSync(node, [...words, "--install-extension", EXTENSION], { env, stdio: "pipe" });
  const bin = addPrograms(`${home}/extensions`, build);
  words.push(
    ...["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-workspace-trust"],
    ...["--disable-telemetry", "--disable-update-check", "--disable-proxy"],
  );
  const server = spawn(node, words, { env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  const exited = once(server, "exit");
  const killServer = () => process.kill(-server.pid, "SIGKILL");
  cleanUps.push(() => killServer() && exited);
  // The server has a process group of its own, which an interruption of this one does not reach.
  for (const signal of ["SIGINT", "SIGTERM"]) {
    process.once(signal, () => killServer() && process.exit(1));
  }
  const listening = awaitLine(server.stdout, /HTTP server listening on (\S+)/);

  const browser = await chromium.launch({
    executablePath: which("chromium"),
    args: ["--disable-gpu", "--disable-quic"],
  });
  cleanUps.push(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 } });
  page.setDefaultTimeout(DEADLINE_MILLISECONDS);
  await page.goto(`${await listening}?folder=${encodeURIComponent(folder)}`);
  await page.getByRole("treeitem", { name: "shop.lua" }).waitFor();
  return { page, folder, bin, env: { ...env, PATH: `${bin}:${env.PATH}` } };
}

module.exports = { DEADLINE_MILLISECONDS, START_KEY, awaitLine, startEditor, startSshd };
