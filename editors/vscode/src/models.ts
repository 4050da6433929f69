// The model picker.

import * as vscode from "vscode";
import { type Model, modelsRequest } from "./protocol";
import type { Server } from "./server";
import { openSettings, setModel } from "./settings";

export async function chooseModel(server: Server): Promise<void> {
  const models = await server.request(modelsRequest, {});
  // Enter takes the first, which should not be a large download that suits another machine.
  const rank = ({ active, recommended }: Model): number => (active ? 0 : recommended ? 1 : 2);
  models.sort((a, b) => rank(a) - rank(b));
  const picked = await vscode.window.showQuickPick<vscode.QuickPickItem & { model?: Model }>(
    [
      ...models.map((model) => ({
        model,
        label: model.name,
        description: summary(model),
        detail: model.description,
      })),
      { label: "Another model…", detail: "A GGUF file, a Hugging Face repository or a folder" },
    ],
    { title: "Choose a model" },
  );
  if (!picked) return;
  if (!picked.model) return openSettings("model");
  if (!picked.model.installed) await download(server, picked.model.name);
  await setModel(picked.model.name);
}

function summary({ active, installed, recommended, sizeBytes }: Model): string {
  const download = `$(cloud-download) download ${(sizeBytes / 1e9).toFixed(1)} GB`;
  const state = active ? "$(check) in use" : installed ? "installed" : download;
  return recommended ? `${state} · recommended` : state;
}

async function download(server: Server, model: string): Promise<void> {
  const location = vscode.ProgressLocation.Notification;
  const options = { location, title: `Downloading ${model}`, cancellable: true };
  await vscode.window.withProgress(options, async (progress, token) => {
    let reported = 0;
    const listener = server.status.event(({ state, percentage }) => {
      if (state !== "downloading" || percentage === undefined) return;
      progress.report({ increment: percentage - reported, message: `${percentage}%` });
      reported = percentage;
    });
    try {
      await server.execute("anchorLs.downloadModel", { model }, token);
    } finally {
      listener.dispose();
    }
  });
}
