// Attaches with @vscode/debugadapter-testsupport, hits a breakpoint, and prints the upvalues there.
//     node read-upvalues.js PORT PATH LINE
"use strict";

const { DebugClient } = require("@vscode/debugadapter-testsupport");

async function main(port, path, line) {
  const client = new DebugClient("", "", "moonstep");
  client.defaultTimeout = 30_000;
  await client.start(port);

  const initialized = client.waitForEvent("initialized");
  await client.initializeRequest();
  const attached = client.attachRequest({});
  await initialized;
  await client.setBreakpointsRequest({ source: { path }, breakpoints: [{ line }] });
  const [stack] = await Promise.all([
    client.assertStoppedLocation("breakpoint", { path, line }),
    client.configurationDoneRequest(),
    attached,
  ]);

  const { body } = await client.scopesRequest({ frameId: stack.body.stackFrames[0].id });
  const { variablesReference } = body.scopes.find((scope) => scope.name === "Upvalues");
  const upvalues = await client.variablesRequest({ variablesReference });
  for (const { name, value } of upvalues.body.variables) {
    console.log(`${name}=${value}`);
  }
  await client.stop();
}

main(Number(process.argv[2]), process.argv[3], Number(process.argv[4]));
