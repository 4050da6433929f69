// Copies the server's settings from settings.schema.json into package.json.
// With --check, fails instead if package.json is out of date.

import { readFileSync, writeFileSync } from "node:fs";
import manifest from "../package.json";
import schema from "../settings.schema.json";

const [client] = manifest.contributes.configuration;
if (!client) throw new Error("package.json has lost the extension's own settings");

const server = Object.fromEntries(
  Object.entries<{ description: string }>(schema).map(([name, { description, ...rest }], order) => [
    name,
    // A model's path is as particular to a machine as the server's.
    {
      ...rest,
      markdownDescription: description,
      order,
      ...(name === "anchorLs.model" && { scope: "machine-overridable" }),
    },
  ]),
);
const updated = {
  ...manifest,
  capabilities: {
    ...manifest.capabilities,
    untrustedWorkspaces: {
      ...manifest.capabilities.untrustedWorkspaces,
      // All of them, so that a new setting is safe without anyone thinking of it.
      restrictedConfigurations: [...Object.keys(client.properties), ...Object.keys(server)],
    },
  },
  contributes: {
    ...manifest.contributes,
    configuration: [client, { title: "Server", properties: server }],
  },
};
const text = `${JSON.stringify(updated, null, 2)}\n`;

if (!process.argv.includes("--check")) {
  writeFileSync("package.json", text);
} else if (readFileSync("package.json", "utf8") !== text) {
  console.error("package.json is out of date: run `npm run manifest` in editors/vscode.");
  process.exitCode = 1;
}
