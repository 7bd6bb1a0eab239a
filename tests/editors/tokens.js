// The tokens that earlier releases of the extension have saved must still be found.
"use strict";

const assert = require("node:assert/strict");
const Module = require("node:module");
const { mock, test } = require("node:test");

// Finding a token needs nothing of the editor.
const load = Module._load;
mock.method(Module, "_load", (name, ...rest) => (name === "vscode" ? {} : load(name, ...rest)));
const { Tokens } = require("../../clients/vscode/out/tokens");

const FORMAT_1 = '{"localhost:4711":"a","web:80":"b","the processes on this machine":"c"}';

test("format 1 opens, and a token goes only to its own server", async () => {
  const tokens = new Tokens({ get: async (key) => ({ tokens: FORMAT_1 })[key] });
  assert.equal(await tokens.find({ port: 4711 }), "a");
  assert.equal(await tokens.find({ host: "web", port: "80" }), "b");
  assert.equal(await tokens.find({ pid: 7 }), "c");
  assert.equal(await tokens.find({ port: 4711, via: "ssh web" }), undefined);
});
