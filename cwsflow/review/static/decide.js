// The view Decide: each waiting challenger, with its changes.

import { callApi } from "./api.js";
import {
  createConfirmButton,
  createElement,
  createExplanation,
  createNote,
  createWords,
  getElement,
  setChildren,
} from "./dom.js";
import { getLocale, translate } from "./strings.js";

export class DecideView {
  element = getElement("decide");
  #onDecision;
  #status = null;
  #signature = "";
  #descriptions = new Map(); // a promise for each challenger, since a comparison takes seconds

  constructor(onDecision) {
    this.#onDecision = onDecision;
  }

  updateStatus(status) {
    const { champions, challengers } = (this.#status = status);
    const badge = { hidden: !challengers.length, textContent: challengers.length };
    Object.assign(getElement("challenger-count"), badge);
    const signature = JSON.stringify([champions, challengers]);
    if (signature === this.#signature) return;
    this.#signature = signature;
    this.#descriptions.clear();
    if (!this.element.hidden) this.render();
  }

  render() {
    const cards = (this.#status?.challengers ?? []).map((version) => this.#createCard(version));
    const explanation = createExplanation("noChallenger");
    const placeholder = createElement("div", { className: "card placeholder" }, explanation);
    setChildren(getElement("challengers"), cards.length ? cards : this.#status && placeholder);
  }

  #createCard(version) {
    const title = createElement("h1", {}, translate("challengerTitle", { version }));
    const card = createElement(
      "div",
      { className: "card" },
      title,
      createNote(translate("working")),
    );
    if (!this.#descriptions.has(version)) {
      this.#descriptions.set(version, callApi("challengers/describe", { version }));
    }
    const actions = createElement(
      "div",
      { className: "actions" },
      this.#createButton(version, "promote", "primary"),
      this.#createButton(version, "reject", ""),
    );
    this.#descriptions.get(version).then(
      (description) => {
        const changes = description.sentence_count && createChangeTable(description);
        const summary = [createGateNotice(description), createScoreTable(description)];
        setChildren(card, title, summary, actions, changes);
      },
      (error) => {
        this.#descriptions.delete(version);
        const message = translate("failure", { reason: error.message });
        setChildren(card, title, createElement("p", { className: "notice" }, message), actions);
      },
    );
    return card;
  }

  #createButton(version, action, className) {
    return createConfirmButton(translate(action), className, async () => {
      await callApi(`challengers/${action}`, { version });
      const textContent = translate(`${action}Result`, { version });
      Object.assign(getElement("decision"), { hidden: false, textContent });
      await this.#onDecision();
    });
  }
}

function createGateNotice({ is_held: isHeld, gate: reason }) {
  const className = isHeld ? "notice" : "notice success";
  return createElement("p", { className }, translate(isHeld ? "held" : "passed", { reason }));
}

function createScoreTable(description) {
  const timeFormat = { dateStyle: "medium", timeStyle: "short" };
  const createRow = (role) => {
    const { name, created, dev_f1, test_f1 } = description[role];
    const time = new Date(1000 * created).toLocaleString(getLocale(), timeFormat);
    return [`${translate(role)} ${name}`, dev_f1 ?? "–", test_f1 ?? "–", time];
  };
  const rows = ["champion", "challenger"].filter((role) => description[role]).map(createRow);
  const columnKeys = ["version", "dev_f1", "test_f1", "registered"];
  return createTable("", translate("scoreCaption"), columnKeys, rows);
}

function createChangeTable({ is_raw_text, changed_count, sentence_count, changes }) {
  const counts = { changed: changed_count, count: sentence_count };
  const caption = translate(is_raw_text ? "rawChanges" : "trainingChanges", counts);
  const rows = changes.map((change) => [
    change.occurrence_count.toLocaleString(getLocale()),
    createWords(change.old),
    createWords(change.new),
    [
      createWords(change.before),
      " ",
      createWords(change.new, "mark"),
      " ",
      createWords(change.after),
    ],
  ]);
  const columnKeys = rows.length ? ["count", "champion", "challenger", "example"] : [];
  return createTable("changes", caption, columnKeys, rows);
}

function createTable(className, caption, columnKeys, rows) {
  const createRow = (tag, cells) =>
    createElement(
      "tr",
      {},
      cells.map((cell) => createElement(tag, {}, cell)),
    );
  return createElement(
    "table",
    { className },
    createElement("caption", {}, caption),
    createElement(
      "thead",
      {},
      createRow(
        "th",
        columnKeys.map((key) => translate(key)),
      ),
    ),
    createElement(
      "tbody",
      {},
      rows.map((cells) => createRow("td", cells)),
    ),
  );
}
