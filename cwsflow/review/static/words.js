// The view New words.

import { createElement, createWords, getElement, setChildren } from "./dom.js";
import { QueueView } from "./queue_view.js";
import { translate } from "./strings.js";

const PREVIEW_COUNT = 5;

export class WordsView extends QueueView {
  constructor() {
    super("words", "words", "rejected");
  }

  renderChanges() {
    super.renderChanges();
    const nextWords = this.queue.items.slice(1, 1 + PREVIEW_COUNT);
    setChildren(
      getElement("next-words"),
      nextWords.length && translate("nextWords"),
      nextWords.flatMap((item) => [" ", createWords(item.words)]),
    );
  }

  renderItem({ word, occurrence_count: count, tokens, examples }) {
    getElement("word").textContent = word;
    const details = translate("wordDetails", { count });
    setChildren(getElement("word-details"), details, " ", createWords(tokens));
    const createExample = ([before, after]) =>
      createElement("li", {}, before, createElement("mark", {}, word), after);
    setChildren(getElement("examples"), examples.map(createExample));
  }
}
