// The extension in a real editor, with the built server and a real model. The steps share one
// window and run in order. They run the model's code where they can, and do not compare its text.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { CodeServer } from "./codeServer";
import { Workbench, squeezed, until } from "./workbench";

const { ANCHOR_LS_MODEL: model, ...environment } = process.env;

/** A function without its body, ending where the body starts. */
function stub(signature: string, docstring: string): string {
  return `def ${signature}:\n    """${docstring}"""\n    `;
}

/** Plain decoding misses `word`. */
const MISSED = {
  word: "trailing",
  signature: "strip_text(text)",
  docstring: "Remove only the trailing whitespace from text.",
  test: 'assert strip_text("  a ") == "  a"',
};
const MISSED_STUB = stub(MISSED.signature, MISSED.docstring);

// The first four take some seconds to write, and differ so that none is remembered.
const FILES = {
  "escape.py": stub("states()", "Return a list of the names of the fifty US states."),
  "typing.py": stub(
    "merge(left, right)",
    "Merge two sorted lists into one sorted list, with two indices.",
  ),
  "growing.py": stub(
    "binary_search(items, target)",
    "Return the index of target in the sorted items, or -1.",
  ),
  "redraw.py": stub("bubble_sort(items)", "Sort the items in place with bubble sort."),
  "anchor.py": `def ${MISSED.signature}:`,
  "keyboard.py": stub("count_vowels(text)", "Count the uppercase vowels in text."),
  "regenerate.py": `${MISSED_STUB}return text.strip()\n`,
  "alternatives.py": stub("greet(name)", "Return a cheerful, informal greeting for the person."),
  "check.py": stub("double(n)", "Return twice n.\n\n    >>> double(4)\n    8\n    "),
  "impossible.py": stub(
    "double(n)",
    "Return twice n.\n\n    >>> double(4)\n    8\n    >>> double(4)\n    9\n    ",
  ),
};

const editor = new CodeServer();
const canary = join(editor.root, "canary");
const pidFile = join(editor.root, "pid");
const serverPath = editor.write(
  "server",
  `#!/bin/sh\necho $$ >'${pidFile}'\nexec "$ANCHOR_LS_BIN" "$@"\n`,
  0o755,
);
let ui: Workbench;
let failed = false;

function configure(settings: Record<string, unknown>): void {
  editor.write("data/Machine/settings.json", JSON.stringify(settings));
}

function passes(code: string, assertion: string): boolean {
  const input = `${code}\n${assertion}\n`;
  const { status, error } = spawnSync("python3", ["-"], { input, timeout: 60_000 });
  assert.ifError(error);
  return status === 0;
}

function step(name: string, body: () => Promise<void>): void {
  void test(name, async () => {
    assert.ok(!failed, "an earlier step failed");
    try {
      await body();
    } catch (error) {
      failed = true;
      throw error;
    } finally {
      await ui.screenshot(name);
    }
  });
}

/** Asks for a suggestion at the end of the file, and returns while it is still being written. */
async function startStream(file: keyof typeof FILES): Promise<void> {
  await ui.open(file);
  await ui.ghost((text) => text === "");
  await ui.takeGhostStates();
  await ui.press("Alt+\\");
  await ui.ghost();
  assert.match(await ui.statusItem.innerText(), /generating/);
}

/** Accepts the finished suggestion, and checks that what was shown is what lands. */
async function accept(before: string): Promise<string> {
  const shown = await ui.settledGhost();
  assert.notEqual(shown, "");
  await ui.press("Tab");
  return ui.text((text) => squeezed(text) === squeezed(before) + shown);
}

before(async () => {
  for (const [name, text] of Object.entries(FILES)) editor.write(`workspace/${name}`, text);
  const impostor = editor.write("workspace/impostor", `#!/bin/sh\ntouch '${canary}'\n`, 0o755);
  editor.write(
    "workspace/.vscode/settings.json",
    JSON.stringify({
      "anchorLs.serverPath": impostor,
      "anchorLs.serverArguments": ["--from-the-workspace"],
      "anchorLs.model": "from-the-workspace.gguf",
    }),
  );
  editor.write(
    "data/User/settings.json",
    JSON.stringify({
      "chat.disableAIFeatures": true,
      "editor.autoClosingQuotes": "never",
      "editor.cursorBlinking": "solid",
      "editor.minimap.enabled": false,
      "editor.quickSuggestions": { other: "off" },
      "editor.trimAutoWhitespace": false,
      "files.autoSave": "afterDelay",
      "files.autoSaveDelay": 100,
      "security.workspace.trust.banner": "never",
      "security.workspace.trust.startupPrompt": "never",
      "workbench.colorTheme": "Dark Modern",
      "workbench.reduceMotion": "on",
      "workbench.secondarySideBar.defaultVisibility": "hidden",
      "workbench.startupEditor": "none",
    }),
  );
  configure({ "anchorLs.serverPath": join(editor.root, "absent") });
  // The model is named in the server's own config file, which VS Code's defaults must not hide.
  const config = editor.write("config.toml", `model = ${JSON.stringify(model)}\n`);
  const page = await editor.open({ ...environment, ANCHOR_LS_CONFIG: config });
  ui = new Workbench(page, join(editor.root, "workspace"));
  await ui.attach();
});

after(() => editor.close());

step("a missing server or model is named, with the fix", async () => {
  await ui.status(/no server/);
  await ui.message(/absent" was not found.*anchorLs\.serverPath/);

  configure({ "anchorLs.serverPath": serverPath, "anchorLs.model": join(editor.root, "no.gguf") });
  await ui.status(/no model|error/);
  const message = await ui.message(/no\.gguf/);
  await message.getByRole("button", { name: "Choose a Model" }).first().click();
  await ui.choices.first().filter({ hasText: "recommended" }).waitFor();
  await ui.screenshot("model picker");
  await ui.press("Escape");
  await ui.command("Notifications: Clear All Notifications");
});

step("the config file chooses the model, and an untrusted workspace chooses nothing", async () => {
  configure({ "anchorLs.serverPath": serverPath });
  await ui.idle();
  const name = (await ui.statusItem.getAttribute("aria-label")) ?? "";
  assert.doesNotMatch(name, /from-the-workspace/);
  assert.ok(!existsSync(canary));

  await ui.open("check.py");
  await ui.press("Shift+Alt+K");
  await ui.message(/Trust the workspace/);
  await ui.command("Notifications: Clear All Notifications");
});

step("Escape mid-stream leaves nothing", async () => {
  await startStream("escape.py");
  await ui.press("Escape");
  await ui.ghost((text) => text === "");
  await ui.takeGhostStates();
  await ui.settledGhost();
  assert.deepEqual(await ui.takeGhostStates(), [""]);
  // With nothing to accept, Tab indents.
  await ui.press("Tab");
  await ui.text((text) => text === `${FILES["escape.py"]}    `);
});

step("typing mid-stream leaves nothing stale", async () => {
  await startStream("typing.py");
  await ui.type("# later");
  await ui.text((text) => text === `${FILES["typing.py"]}# later`);
  assert.equal(await ui.settledGhost(), "");
});

step("ghost text grows without a blank, and is accepted by word, line and whole", async () => {
  const before = FILES["growing.py"];
  await startStream("growing.py");
  const whole = await ui.settledGhost();
  const [, ...states] = await ui.takeGhostStates();
  assert.ok(states.length >= 3, `only ${states.length} states`);
  states.reduce((previous, state) => {
    assert.ok(state.startsWith(previous), `"${previous}" became "${state}"`);
    return state;
  });
  await ui.status(/\d+ tok\/s/);

  await ui.press("Control+ArrowRight");
  const word = await ui.text((text) => text !== before);
  assert.match(word.slice(before.length), /^\w+$/);
  await ui.press("Control+ArrowDown");
  const line = await ui.text((text) => text !== word);
  assert.match(line.slice(before.length), /^[^\n]+\n$/);
  // VS Code's Tab indents until the cursor has passed the suggestion's indentation.
  await ui.press("Control+ArrowRight");
  const indented = await ui.text((text) => text !== line);
  const accepted = await accept(indented);
  assert.equal(squeezed(accepted), squeezed(before) + whole);
  await ui.undo();
  await ui.text((text) => text === indented);
});

step("anchoring a missed word refreshes the suggestion", async () => {
  await ui.open("anchor.py");
  await ui.type(`\n"""${MISSED.docstring}"""\n`);
  await ui.text((text) => text === MISSED_STUB);
  await ui.ghost();
  await ui.settledGhost();

  // Ignoring the word makes sure of a suggestion that misses it, whatever the default blend does.
  await ui.clickWord(MISSED.word);
  await ui.ghost((text) => text === "");
  await ui.command("anchor-ls: Ignore Word");
  await ui.anchors(new RegExp(`^${MISSED.word}×0$`));
  await ui.ghost();
  const missed = await ui.settledGhost();

  await ui.clickWord(MISSED.word);
  await ui.press("Alt+A");
  await ui.anchors(/^$/);
  await ui.ghost();
  await ui.clickWord(MISSED.word);
  await ui.press("Alt+A");
  await ui.anchors(new RegExp(`^${MISSED.word}×[\\d.]+$`));
  await ui.ghost((text) => !missed.startsWith(text));
  await ui.settledGhost();
  await ui.screenshot("anchored");
  assert.ok(passes(await accept(MISSED_STUB), MISSED.test));
  await ui.undo();
  await ui.text((text) => text === MISSED_STUB);
});

step("a word is anchored and strengthened without leaving the suggestion", async () => {
  await ui.open("keyboard.py");
  await ui.press("Alt+\\");
  await ui.ghost();
  await ui.press("Alt+A");
  await ui.choose("uppercase");
  const drawn = await ui.anchors(/^uppercase×[\d.]+$/);
  await ui.ghost();
  await ui.press("Alt+=");
  await ui.anchors(new RegExp(`^(?!${drawn}$)uppercase×[\\d.]+$`));
  await ui.ghost();
  assert.ok(passes(await accept(FILES["keyboard.py"]), 'assert count_vowels("AE") == 2'));
});

step("explain offers a word, and one action regenerates the code in one undo step", async () => {
  const before = FILES["regenerate.py"];
  assert.ok(!passes(before, MISSED.test));
  await ui.open("regenerate.py");
  await ui.clickWord("Remove");
  await ui.press("Shift+Alt+E");
  await ui.choices.filter({ hasText: /\d+%/ }).first().waitFor();
  await ui.screenshot("explain");
  await ui.choose(MISSED.word);
  await ui.anchors(new RegExp(`^${MISSED.word}×`));

  await ui.press("Control+.");
  await ui.page.locator(".action-widget .monaco-list-row.action").first().waitFor();
  await ui.screenshot("code actions");
  await ui.page
    .locator(".action-widget .monaco-list-row.action", { hasText: /generate/i })
    .first()
    .click({ force: true });
  const regenerated = await ui.text((text) => text !== before);
  assert.ok(regenerated.startsWith(MISSED_STUB));
  assert.ok(passes(regenerated, MISSED.test), regenerated);
  await ui.undo();
  await ui.text((text) => text === before);
});

step("after a crash the server restarts and gets its marks back", async () => {
  await ui.clickWord(MISSED.word);
  await ui.command("anchor-ls: Reverse Word");
  await ui.anchors(new RegExp(`^${MISSED.word}×-1$`));

  // A server that cannot see the edit leaves it to the extension to keep the mark on its word.
  const pid = (): string => readFileSync(pidFile, "utf8");
  const crashed = pid();
  process.kill(Number(crashed), "SIGSTOP");
  await ui.press("Control+Home");
  await ui.type("\n\n");
  await ui.text((text) => text.startsWith("\n\n"));
  process.kill(Number(crashed), "SIGKILL");
  await until(pid, (now) => now !== "" && now !== crashed);

  // Only a server that holds the mark can write it out.
  await ui.idle();
  await ui.clickWord(MISSED.word);
  await ui.command("anchor-ls: Pin Anchor");
  const tag = `<anchor strength="-1">${MISSED.word}</anchor>`;
  await ui.text((text) => text === `\n\n${FILES["regenerate.py"].replace(MISSED.word, tag)}`);
});

step("alternatives cycle, as ghost text and in the buffer", async () => {
  const before = FILES["alternatives.py"];
  await ui.open("alternatives.py");
  await ui.press("Alt+\\");
  await ui.ghost();
  const first = await ui.settledGhost();
  await ui.press("Alt+]");
  const second = await ui.ghost((text) => text !== "" && text !== first);
  await ui.press("Alt+[");
  await ui.ghost((text) => text === first);
  await ui.press("Alt+]");
  await ui.ghost((text) => text === second);
  const accepted = await accept(before);

  await ui.press("Escape", "Shift+Alt+N");
  const next = await ui.text((text) => text !== accepted);
  assert.ok(next.startsWith(before));
  assert.ok(passes(next, ""), next);
});

step("ghost text also grows when set to redraw", async () => {
  await ui.open("redraw.py");
  // The ruler shows when the editor has read the settings.
  configure({
    "anchorLs.serverPath": serverPath,
    "anchorLs.ghostText": "redraw",
    "editor.rulers": [40],
  });
  await ui.page.locator(".view-ruler").first().waitFor({ state: "attached" });
  await ui.press("Alt+\\");
  await ui.ghost();
  await ui.takeGhostStates();
  await ui.settledGhost();
  const states = await ui.takeGhostStates();
  assert.ok(states.includes(""), `the setting had no effect: ${states.join(" | ")}`);
  assert.ok(new Set(states).size > 3, `only ${states.length} states`);
  await accept(FILES["redraw.py"]);
});

step("in a trusted workspace, check writes code that passes, or names the example", async () => {
  editor.write("workspace/.vscode/settings.json", JSON.stringify({ "editor.lineNumbers": "off" }));
  await ui.page.locator(".line-numbers").first().waitFor({ state: "detached" });
  await ui.command("Workspaces: Manage Workspace Trust");
  await ui.page
    .locator(".workspace-trust-editor .monaco-button", { hasText: /^Trust/ })
    .first()
    .click();
  await ui.page
    .locator(".workspace-trust-editor .workspace-trust-header.workspace-trust-trusted")
    .waitFor();

  await ui.open("check.py");
  await ui.idle();
  await ui.statusItem.click();
  await ui.choose("Generate and Check");
  const checked = await ui.text((text) => text !== FILES["check.py"]);
  assert.ok(passes(checked, "assert double(4) == 8"), checked);

  await ui.open("impossible.py");
  await ui.press("Shift+Alt+K");
  await ui.message(/double\(4\)/);
  await ui.text((text) => text === FILES["impossible.py"]);
  assert.ok(!existsSync(canary));
});
