// A row of characters with a toggle button at each gap. Offsets count code points, as in Python.

import { createElement } from "./dom.js";
import { translate } from "./strings.js";

const GAP_KEYS = [..."1234567890qwertyuio"]; // one for each gap of the longest suggestion

/** Return the offset after each word. */
function listWordEnds(words) {
  let end = 0;
  return words.map((word) => (end += [...word].length));
}

export class Editor {
  #element;
  #onEdit;
  #item;
  #characters = [];
  #boundaries = new Set();
  #gapButtons = [];

  /** `onEdit` is called after the item's `words` have changed. */
  constructor(element, onEdit) {
    this.#element = element;
    this.#onEdit = onEdit;
  }

  showItem(item) {
    const hadFocus = this.#element.contains(document.activeElement);
    this.#item = item;
    this.#characters = [...item.key];
    this.#boundaries = new Set([0, ...listWordEnds(item.words)]);
    item.modelWords ??= item.words;
    this.#gapButtons = this.#characters.slice(1).map((_, index) => this.#createGap(index + 1));
    const cells = this.#characters.map((character, index) => {
      const glyph = createElement("span", { className: "character", lang: "zh-Hans" }, character);
      return createElement("span", { className: "cell" }, glyph, this.#gapButtons[index]);
    });
    this.#element.replaceChildren(...cells);
    this.#renderBoundaries();
    if (hadFocus) this.#element.closest("section").focus({ preventScroll: true });
  }

  /** Segment the characters from the offset `start` on as `words`. */
  replaceWords(start, words) {
    const ends = listWordEnds(words).map((end) => start + end);
    for (let gap = start + 1; gap < ends.at(-1); gap++) this.#boundaries.delete(gap);
    for (const end of ends) this.#boundaries.add(end);
    this.#applyEdit();
  }

  handleKey(key) {
    const buttons = this.#gapButtons;
    const step = { arrowleft: -1, arrowright: 1 }[key];
    if (step) {
      const index = buttons.indexOf(document.activeElement);
      const firstGap = this.#item.uncertain_gaps.at(step > 0 ? 0 : -1) ?? 1;
      buttons.at(index < 0 ? firstGap - 1 : (index + step) % buttons.length)?.focus();
      return true;
    }
    const button = buttons[GAP_KEYS.indexOf(key)];
    button?.click();
    return Boolean(button);
  }

  #createGap(gap) {
    const [left, right] = this.#characters.slice(gap - 1, gap + 1);
    const isUncertain = this.#item.uncertain_gaps.includes(gap);
    const labels = [translate("boundary", { left, right }), isUncertain && translate("uncertain")];
    const key = GAP_KEYS[gap - 1]?.toUpperCase();
    const properties = {
      className: isUncertain ? "gap uncertain" : "gap",
      tabIndex: gap === 1 ? 0 : -1, // the arrow keys reach the others
      ariaLabel: labels.filter(Boolean).join(". "),
      ariaKeyShortcuts: key,
      onclick: () => {
        if (!this.#boundaries.delete(gap)) this.#boundaries.add(gap);
        this.#applyEdit();
      },
    };
    return createElement("button", properties, key && createElement("kbd", {}, key));
  }

  #applyEdit() {
    const offsets = [...this.#boundaries].sort((a, b) => a - b);
    const toWord = (end, index) => this.#characters.slice(offsets[index], end).join("");
    this.#item.words = offsets.slice(1).map(toWord);
    this.#renderBoundaries();
    this.#onEdit();
  }

  #renderBoundaries() {
    const modelBoundaries = listWordEnds(this.#item.modelWords);
    for (const [index, cell] of [...this.#element.children].entries()) {
      const isLast = this.#boundaries.has(index + 1);
      cell.classList.toggle("first", this.#boundaries.has(index));
      cell.classList.toggle("last", isLast);
      const button = this.#gapButtons[index];
      button?.setAttribute("aria-pressed", isLast);
      button?.classList.toggle("edited", isLast !== modelBoundaries.includes(index + 1));
    }
  }
}
