// What a user does in VS Code, and what they see.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import type { Locator, Page } from "playwright-core";
import { TIMEOUT_MS } from "./codeServer";

/** Reads a value until it passes the test, and returns it. */
export async function until<T>(
  read: () => T | Promise<T>,
  test: (value: T) => boolean,
): Promise<T> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    const value = await read();
    if (test(value)) return value;
    if (Date.now() > deadline) {
      throw new Error(`${inspect(value)} never passed ${test.toString()}`);
    }
    await sleep(100);
  }
}

declare global {
  interface Window {
    /** Each different state of the ghost text, the present one last. */
    ghostStates: string[];
  }
}

/** Runs in the page. */
function recordGhostText(): void {
  const record = (): void => {
    const parts = document.querySelectorAll(
      ".ghost-text-decoration, .ghost-text-decoration-preview, .ghost-text",
    );
    // The order in the DOM is not the order on the screen.
    const text = [...parts]
      .map((part) => ({ box: part.getBoundingClientRect(), text: part.textContent }))
      .sort((a, b) => Math.round((a.box.top - b.box.top) / 10) || a.box.left - b.box.left)
      .map((part) => part.text.replace(/\s/g, ""))
      .join("");
    if (text !== window.ghostStates.at(-1)) window.ghostStates.push(text);
  };
  window.ghostStates = [""];
  // Once a frame, as the user sees it. A new observation is reported after layout and just before
  // painting; at any other time, new lines may be in the DOM but not yet in their place.
  const beforePaint = new ResizeObserver(() => {
    beforePaint.disconnect();
    record();
  });
  new MutationObserver(() => {
    beforePaint.observe(document.body);
  }).observe(document.body, { childList: true, subtree: true, characterData: true });
}

/** Ghost text is read without its white space, which the editor draws in several ways. */
export function squeezed(text: string): string {
  return text.replace(/\s/g, "");
}

export class Workbench {
  readonly statusItem: Locator;
  readonly choices: Locator;
  private file = "";

  constructor(
    readonly page: Page,
    private readonly folder: string,
  ) {
    this.statusItem = page.locator('[id="anchor-ls.anchor-ls.status"]');
    this.choices = page.locator(".quick-input-widget .monaco-list-row").filter({ visible: true });
  }

  async attach(): Promise<void> {
    await this.statusItem.waitFor();
    await this.page.evaluate(recordGhostText);
  }

  async press(...keys: string[]): Promise<void> {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async type(text: string): Promise<void> {
    await this.page.keyboard.type(text);
  }

  async undo(): Promise<void> {
    // Auto-save misses an undo that comes while it is saving.
    await this.press("Control+Z", "Control+S");
  }

  async choose(label: string): Promise<void> {
    await this.choices.filter({ hasText: label }).first().click();
    await this.parkMouse();
  }

  /** A pointer left over the text would open hovers. */
  private async parkMouse(): Promise<void> {
    await this.page.mouse.move(150, 500);
  }

  async command(title: string): Promise<void> {
    await this.press("F1");
    await this.page.locator(".quick-input-box input").fill(`>${title}`);
    await this.choose(title);
  }

  /** Opens a file of the workspace with the cursor at its end. */
  async open(name: string): Promise<void> {
    this.file = join(this.folder, name);
    await this.press("F1");
    await this.page.locator(".quick-input-box input").fill(this.file);
    await this.choose(name);
    await this.page.locator(`.monaco-editor.focused[data-uri$="/${name}"]`).waitFor();
    await this.press("Control+End");
  }

  /** Waits until the buffer, as auto-save writes it, passes the test. */
  text(test: (text: string) => boolean): Promise<string> {
    // Saving empties the file first.
    return until(
      () => readFileSync(this.file, "utf8"),
      (text) => text !== "" && test(text),
    );
  }

  async clickWord(word: string): Promise<void> {
    await this.page.locator(".view-lines .view-line").filter({ hasText: word }).first().waitFor();
    // Found and measured in one go, because a redraw replaces the line's element.
    const point = await this.page.evaluate((word) => {
      const lines = [...document.querySelectorAll(".view-lines .view-line")];
      const element = lines.find((it) => it.textContent.includes(word));
      if (!element) throw new Error(`${word} is not on the screen`);
      const nodes = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      let offset = element.textContent.indexOf(word) + 1;
      for (let node = nodes.nextNode(); node; node = nodes.nextNode()) {
        const length = node.textContent?.length ?? 0;
        if (offset < length) {
          const range = document.createRange();
          range.setStart(node, offset);
          range.setEnd(node, offset + 1);
          const { x, y, height } = range.getBoundingClientRect();
          return { x, y: y + height / 2 };
        }
        offset -= length;
      }
      throw new Error(`${word} is not on the screen`);
    }, word);
    await this.page.mouse.click(point.x, point.y);
    await this.parkMouse();
  }

  async status(pattern: RegExp): Promise<void> {
    await this.statusItem.filter({ hasText: pattern }).waitFor();
  }

  /** Waits for the model to have nothing to do. */
  idle(): Promise<void> {
    return this.status(/anchor-ls( \d+ tok\/s)?\s*$/);
  }

  async message(pattern: RegExp): Promise<Locator> {
    const message = this.page.locator(".notification-list-item").filter({ hasText: pattern });
    await message.first().waitFor();
    return message.first();
  }

  /** The states of the ghost text since the last call, from the one showing then. */
  takeGhostStates(): Promise<string[]> {
    return this.page.evaluate(() => {
      const states = window.ghostStates;
      window.ghostStates = states.slice(-1);
      return states;
    });
  }

  ghost(test: (text: string) => boolean = (text) => text !== ""): Promise<string> {
    return until(() => this.page.evaluate(() => window.ghostStates.at(-1) ?? ""), test);
  }

  /** The ghost text once the model is idle and the screen has caught up with it. */
  async settledGhost(): Promise<string> {
    for (;;) {
      await this.idle();
      const before = await this.ghost(() => true);
      await sleep(1500);
      await this.idle();
      if (before === (await this.ghost(() => true))) return before;
    }
  }

  /** Waits until exactly these anchors are drawn, each as its word and its strength: `word×2`. */
  anchors(expected: RegExp): Promise<string> {
    const parts = this.page.locator('.view-lines [class*="TextEditorDecorationType"]');
    const read = (elements: Element[]): string =>
      elements
        .map((part) => {
          const after = /^"(.*)"$/.exec(getComputedStyle(part, "::after").content);
          return part.textContent + (after?.[1] ?? "");
        })
        .join("");
    return until(
      () => parts.evaluateAll(read),
      (drawn) => expected.test(drawn),
    );
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: `out/screenshots/${name.replace(/\W+/g, "-")}.png` });
  }
}
