// The view Try: each champion's words for a typed sentence, and HGNSeg's graph.

import { callApi, coalesceCalls } from "./api.js";
import { createElement, createNote, getElement, setChildren } from "./dom.js";
import { translate } from "./strings.js";

const getText = () => getElement("text").value.toWellFormed().trim();
// A dictionary entry can make one token of iPhone 15, but a correction's words have no spaces.
const splitAtSpaces = (words) => words.flatMap((word) => word.split(/\s+/));

export class TryView {
  element = getElement("try");
  #onCorrect;
  #status = null;
  #updaters = []; // one for each model, so that a slow model does not delay the others

  /** `onCorrect` is called with the words that a person wants to correct. */
  constructor(onCorrect) {
    this.#onCorrect = onCorrect;
    const input = getElement("text");
    input.oninput = (event) => event.isComposing || this.#updateResults();
    input.addEventListener("compositionend", () => this.#updateResults());
  }

  updateStatus(status) {
    const hasChanged = String(status.champions) !== String(this.#status?.champions);
    this.#status = status;
    if (hasChanged && !this.element.hidden) this.render();
  }

  render() {
    if (!this.#status) return;
    const { champions, graph_model: name } = this.#status;
    const graphVersion = champions.find((version) => version.startsWith(`${name}:`));
    this.#updaters = [];
    const rows = champions.map((version) => this.#createRow(version));
    const emptyRow = createElement("li", {}, createNote(translate("no_model")));
    setChildren(getElement("results"), rows.length ? rows : emptyRow);
    getElement("download").hidden = true;
    const graph = createElement("div", {}, createNote(translate("noGraph", { name })));
    setChildren(getElement("graph"), graph);
    if (graphVersion) this.#addUpdater(graph, "graph", graphVersion, createGraphImage);
    this.#updateResults();
  }

  #updateResults() {
    for (const update of this.#updaters) update();
  }

  #createRow(version) {
    const content = createElement("div", { className: "content tokens" });
    const button = createElement("button", { className: "quiet" }, translate("correctThis"));
    this.#addUpdater(content, "segment", version, ({ words, tags }) => {
      button.onclick = () => getText() && this.#onCorrect(splitAtSpaces(words));
      return words.map((word, index) => createToken(word, tags?.[index]));
    });
    const name = createElement("span", { className: "note version" }, version);
    return createElement("li", {}, name, content, button);
  }

  /** Keep `element` filled with `createContent` of the server's response for the current text. */
  #addUpdater(element, path, version, createContent) {
    setChildren(element, createNote(translate("working")));
    const update = async () => {
      const text = getText();
      try {
        setChildren(element, text && createContent(await callApi(path, { version, text }), text));
      } catch (error) {
        setChildren(element, createNote(translate("failure", { reason: error.message })));
      }
    };
    this.#updaters.push(coalesceCalls(update));
  }
}

function createToken(word, tag) {
  const text = createElement("span", { lang: "zh-Hans" }, word);
  return createElement(
    "span",
    { className: "token" },
    text,
    tag && createElement("small", {}, tag),
  );
}

/** An image cannot run scripts, whatever its SVG contains. */
function createGraphImage({ svg }, text) {
  const link = getElement("download");
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  link.hidden = false;
  return createElement("img", { src: link.href, alt: translate("graphDescription", { text }) });
}
