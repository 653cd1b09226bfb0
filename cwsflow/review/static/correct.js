// The view Correct: the current suggestion, its conflicts, and the earlier corrections.

import { callApi, coalesceCalls } from "./api.js";
import {
  createConfirmButton,
  createElement,
  createNote,
  createWords,
  getElement,
  setChildren,
} from "./dom.js";
import { Editor } from "./editor.js";
import { QueueView } from "./queue_view.js";
import { translate } from "./strings.js";

const CONTEXT_LENGTH = 34; // characters on each side of the span

export class CorrectView extends QueueView {
  #editor = new Editor(getElement("editor"), () => this.#checkConflicts());
  #shownConflicts;
  #searchedEvent;

  constructor() {
    super("correct", "suggestions", "skipped");
    getElement("search").oninput = this.#searchCorrections;
  }

  /** Put the words of a sentence that a person has typed before the suggestions. */
  insertWords(words) {
    const context = { before: "", after: "", uncertain_gaps: [] };
    this.queue.items.unshift({ key: words.join(""), words, isTyped: true, ...context });
  }

  performAction(action) {
    const item = this.queue.current;
    if (action !== "accept" || !item) return super.performAction(action);
    // The server may object to a person's own segmentation, which should then stay on screen.
    return this.queue.decide(action, item.isTyped || item.words !== item.modelWords);
  }

  handleKey(key, event) {
    if (key === "/") getElement("search").focus();
    else if (key === "a") getElement("conflicts").querySelector("button")?.click();
    else return super.handleKey(key, event) || (this.queue.current && this.#editor.handleKey(key));
    return true;
  }

  render() {
    super.render();
    this.#searchCorrections();
  }

  renderChanges() {
    super.renderChanges();
    this.#renderConflicts();
    if (this.#searchedEvent !== this.queue.lastEvent) this.#searchCorrections();
    this.#searchedEvent = this.queue.lastEvent;
  }

  renderItem(item) {
    this.#renderSentence(item, CONTEXT_LENGTH);
    this.#editor.showItem(item);
    setChildren(
      getElement("editor-note"),
      item.uncertain_gaps.length &&
        createElement("span", { className: "legend" }, translate("uncertain")),
      item.changed_string ? translate("changedString", { text: item.changed_string }) : null,
    );
    this.#checkConflicts();
  }

  #renderSentence(item, contextLength) {
    const [before, after] = [[...item.before], [...item.after]];
    const onclick = () => this.#renderSentence(item, Infinity);
    const properties = { className: "quiet", ariaLabel: translate("wholeSentence"), onclick };
    const createEllipsis = (context) =>
      context.length > contextLength && createElement("button", properties, "…");
    setChildren(
      getElement("sentence"),
      createEllipsis(before),
      before.slice(-contextLength).join(""),
      createElement("mark", {}, item.key),
      after.slice(0, contextLength).join(""),
      createEllipsis(after),
    );
  }

  #checkConflicts() {
    const item = this.queue.current;
    if (!item) return;
    const { words } = item;
    const isShown = () => item === this.queue.current && words === item.words;
    item.conflicts = undefined;
    this.#renderConflicts();
    const fetchConflicts = async () => {
      if (!isShown()) return;
      const { conflicts } = await callApi("corrections/conflicts", { words });
      if (isShown()) item.conflicts = conflicts;
      this.#renderConflicts();
    };
    this.queue.enqueue(fetchConflicts).catch(() => {}); // accepting checks them again
  }

  #renderConflicts() {
    const conflicts = this.queue.current?.conflicts;
    if (conflicts === this.#shownConflicts) return;
    this.#shownConflicts = conflicts;
    const rows = (conflicts ?? []).map((conflict, index) => this.#createConflict(conflict, index));
    const list = createElement("ul", { className: "rows" }, rows);
    setChildren(
      getElement("conflicts"),
      rows.length &&
        createElement("div", { className: "notice" }, translate("conflictTitle"), list),
    );
  }

  #createConflict({ start, words, correction, occurrence_count: count }, index) {
    const onclick = () => this.#editor.replaceWords(start, words);
    const key = index === 0 && createElement("kbd", { ariaHidden: "true" }, "A");
    const source = createElement("span", { className: "note" }, createWords(correction.words));
    return createElement(
      "li",
      {},
      createElement("span", { className: "content" }, createWords(words, "mark"), " ", source),
      createNote(translate("times", { count })),
      createElement("button", { className: "quiet", onclick }, translate("adopt"), key),
      this.#createWithdrawButton(correction),
    );
  }

  #createWithdrawButton(correction) {
    return createConfirmButton(translate("withdraw"), "quiet", async () => {
      await this.queue.enqueue(() => callApi("corrections/withdraw", correction));
      this.#checkConflicts();
      await this.#searchCorrections();
    });
  }

  #searchCorrections = coalesceCalls(async () => {
    const query = getElement("search").value.toWellFormed();
    const result = await callApi("corrections/search", { query }).catch(() => null);
    if (!result) return; // the banner reports an unavailable server
    const { corrections, match_count: count, character_count: characters, errors } = result;
    getElement("correction-count").textContent = translate("correctionCount", {
      count,
      characters,
    });
    const createRow = (correction) => [
      createElement("span", { className: "content" }, createWords(correction.words)),
      createElement("span", { className: "note file" }, describeSource(correction)),
      this.#createWithdrawButton(correction),
    ];
    const hiddenCount = count - corrections.length;
    const rows = [
      ...errors.map((reason) => createNote(translate("unreadable", { reason }))),
      ...corrections.map(createRow),
      !count && createNote(translate("noCorrections")),
      hiddenCount && createNote(translate("moreCorrections", { count: hiddenCount })),
    ];
    const listItems = rows.filter(Boolean).map((row) => createElement("li", {}, row));
    setChildren(getElement("corrections"), listItems);
  });
}

/** Name the file and line of a correction, unless this page wrote it. */
const describeSource = ({ file, line }) => (file.startsWith("review/") ? "" : `${file}:${line}`);
