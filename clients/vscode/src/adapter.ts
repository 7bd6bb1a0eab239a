// Chooses a session's adapter: the far side's, moonstep-cli here, or else none but the extension.

import * as vscode from "vscode";
import { cliPath, hasCli } from "./cli";
import type { Configuration } from "./configuration";
import { openPort, parseAddress, tokenFromEnvironment } from "./remote/port";
import { Relay } from "./remote/relay";
import { openVia } from "./remote/via";
import type { Tokens } from "./tokens";

export function attachesToPort({ request, port, pid }: Configuration): boolean {
  return request === "attach" && port !== undefined && !pid;
}

function inline(relay: Relay): vscode.DebugAdapterDescriptor {
  const lifetime = new vscode.Disposable(() => {
    relay.close();
  });
  const { onDidSendMessage, handleMessage } = relay;
  const adapter = Object.assign(lifetime, { onDidSendMessage, handleMessage });
  return new vscode.DebugAdapterInlineImplementation(adapter);
}

export function adapterFactory(tokens: Tokens): vscode.DebugAdapterDescriptorFactory {
  return {
    async createDebugAdapterDescriptor({ configuration, workspaceFolder }) {
      const { request, via, host, port } = configuration as Configuration;
      const saved = request === "attach" ? await tokens.find(configuration) : undefined;
      const token = () => saved ?? (request === "attach" ? tokenFromEnvironment() : "") ?? "";
      if (via) {
        return inline(new Relay((handlers) => openVia(via, token(), handlers)));
      }
      if (attachesToPort(configuration) && !(await hasCli(workspaceFolder))) {
        const address = parseAddress(String(port));
        if (!address) {
          throw new Error("'port' must be a number from 1 to 65535");
        }
        address.host = host?.replace(/^\[(.*)\]$/, "$1") || address.host;
        return inline(new Relay((handlers) => openPort(address, token(), handlers)));
      }
      const env = saved === undefined ? {} : { MOONSTEP_TOKEN: saved, MOONSTEP_TOKEN_FILE: "" };
      const options = { env: env as Record<string, string> };
      return new vscode.DebugAdapterExecutable(cliPath(workspaceFolder), ["adapter"], options);
    },
  };
}
