// What a user does and sees in VS Code. Each method waits until its effect shows.
/* global document */
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { DEADLINE_MILLISECONDS, START_KEY } = require("./code-server");

const CODE = ".editor-instance .monaco-editor";
const INDENT = { x: 2, y: 8 };
const BRIEFLY = { timeout: 5000 };

class Workbench {
  constructor(page, folder) {
    this.page = page;
    this.folder = folder;
  }

  find(selector, text) {
    return this.page.locator(selector, { hasText: text }).filter({ visible: true }).first();
  }

  sees(selector, text) {
    return this.find(selector, text).waitFor();
  }

  seesNo(selector, text) {
    return this.find(selector, text).waitFor({ state: "hidden" });
  }

  /** VS Code redraws several times after a stop, and forgets a gesture that a redraw overtakes. */
  async repeatUntil(effect, gesture) {
    const deadline = Date.now() + DEADLINE_MILLISECONDS;
    while (!(await effect.isVisible())) {
      try {
        await gesture();
        await effect.waitFor(BRIEFLY);
      } catch (error) {
        if (Date.now() > deadline) {
          throw error;
        }
      }
    }
  }

  press(key) {
    return this.page.keyboard.press(key);
  }

  async enter(text) {
    await this.page.keyboard.insertText(text);
    await this.press("Enter");
  }

  async typeAndSave(text) {
    await this.page.keyboard.insertText(text);
    await this.sees(".tab.active.dirty");
    await this.press("Control+s");
    await this.seesNo(".tab.active.dirty");
  }

  /** Opens the quick input on `query`, and chooses the row that shows `text`. */
  async quickOpen(query, text) {
    await this.press("F1");
    await this.pick(query, text);
  }

  async pick(query, text) {
    await this.find(".quick-input-box input").fill(query);
    await this.find(".quick-input-list .monaco-list-row", text).click();
  }

  command(title) {
    return this.quickOpen(`>${title}`, title);
  }

  async open(name) {
    await this.quickOpen(name, name);
    await this.sees(".tab.active", name);
    await this.sees("#status\\.editor\\.mode", "Lua");
    this.file = name;
  }

  /** The number of the open file's line that has the comment `-- @mark`. */
  line(mark) {
    const lines = fs.readFileSync(path.join(this.folder, this.file), "utf8").split("\n");
    return lines.findIndex((line) => line.endsWith(`-- @${mark}`)) + 1;
  }

  code(mark) {
    return this.find(`${CODE} .view-line`, `@${mark}`);
  }

  async moveTo(mark) {
    await this.code(mark).click({ position: INDENT });
    await this.sees("#status\\.editor\\.selection", `Ln ${this.line(mark)},`);
  }

  async breakAt(mark) {
    await this.moveTo(mark);
    await this.press("F9");
    await this.sees(`${CODE} .codicon-debug-breakpoint`);
  }

  stoppedAt(mark) {
    const position = new RegExp(`^${this.line(mark)}(:\\d+)?$`);
    return this.sees(".debug-call-stack [data-index='0'] .line-number", position);
  }

  /** Clicks a button of the debug toolbar. */
  click(label) {
    return this.find(`.debug-toolbar .action-label[aria-label^="${label}"]`).click();
  }

  /** A scope's row, or a variable's with the value if one is given. */
  row(name, value = "") {
    const label = value ? `^${name}, value ${value}$` : `^(Scope ${name}$|${name}, value)`;
    const view = this.page.locator(".debug-variables");
    return view.getByRole("treeitem", { name: new RegExp(label) }).first();
  }

  async expand(...names) {
    // Rows that do not fit are not drawn, so the Watch pane gives up its room.
    const watch = this.find(".pane-header", "Watch");
    if ((await watch.getAttribute("aria-expanded")) === "true") {
      await watch.locator(".twisty-container").click();
    }
    for (const name of names) {
      const collapsed = this.row(name).and(this.page.locator("[aria-expanded=false]"));
      const expanded = this.row(name).and(this.page.locator("[aria-expanded=true]"));
      const twistie = collapsed.locator(".monaco-tl-twistie");
      await this.repeatUntil(expanded, () => twistie.click(BRIEFLY));
    }
  }

  async contextMenu(target, item) {
    const entry = this.page.getByRole("menuitem", { name: item });
    await this.repeatUntil(entry, () => target.click({ button: "right", ...BRIEFLY }));
    // A new menu ignores clicks for a moment, but never keys.
    await entry.hover();
    await this.press("Enter");
  }

  async setVariable(name, value) {
    await this.contextMenu(this.row(name), "Set Value");
    await this.find(".debug-variables input").fill(value);
    await this.press("Enter");
    await this.row(name, value).waitFor();
  }

  /** Rests the mouse on the first `word` of the marked line, which must show `value`. */
  hover(mark, word, value) {
    const shown = this.find(".debug-hover-widget .value", new RegExp(`^${value}$`));
    return this.repeatUntil(shown, () => this.pointAt(mark, word));
  }

  /** The same for a hover that is not the debugger's own kind. */
  plainHover(mark, word, value) {
    return this.repeatUntil(this.find(".monaco-hover", value), () => this.pointAt(mark, word));
  }

  async pointAt(mark, word) {
    // VS Code ignores a return to the place that it tried last.
    await this.code(mark).hover({ position: INDENT });
    const { x, y } = await this.code(mark).evaluate((line, wanted) => {
      const span = [...line.querySelectorAll("span span")].find((each) =>
        each.textContent.includes(wanted),
      );
      const range = document.createRange();
      range.setStart(span.firstChild, span.textContent.indexOf(wanted) + 1);
      range.setEnd(span.firstChild, range.startOffset + 1);
      return range.getBoundingClientRect().toJSON();
    }, word);
    await this.page.mouse.move(x + 2, y + 8);
  }

  async evaluate(text, result) {
    await this.command("Debug Console: Focus on Debug Console View");
    await this.sees(".repl-input-wrapper .monaco-editor.focused");
    await this.enter(text);
    await this.sees(".repl .evaluation-result", result);
  }

  printed(text) {
    return this.sees(".repl .output", text);
  }

  /**
   * Presses F5, which VS Code ignores for a moment after a session. A second F5 would continue a
   * session that was only slow to start, so later tries use a key that does nothing then.
   */
  startUntil(selector, text) {
    let tries = 0;
    const start = () => this.press(tries++ ? START_KEY : "F5");
    return this.repeatUntil(this.find(selector, text), start);
  }

  async runTo(mark) {
    await this.breakAt(mark);
    await this.startUntil(".debug-toolbar");
    await this.stoppedAt(mark);
  }

  ended() {
    return this.seesNo(".debug-toolbar");
  }

  async screenshot(name) {
    if (process.env.MOONSTEP_SCREENSHOTS) {
      const file = path.join(process.env.MOONSTEP_SCREENSHOTS, `${name.replace(/\W+/g, "-")}.png`);
      await this.page.screenshot({ path: file });
    }
  }
}

module.exports = { Workbench };
