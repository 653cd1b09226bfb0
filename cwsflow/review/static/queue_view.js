// What Correct and New words share: a card with the current item, its three actions and their keys.

import { createExplanation, createWords, getElement, setChildren } from "./dom.js";
import { Queue } from "./queue.js";
import { translate } from "./strings.js";

const ACTIONS_BY_KEY = { enter: "accept", s: "skip", z: "undo" };

/** A subclass defines `renderItem(item)`, which is called whenever the current item changes. */
export class QueueView {
  #shownItem;
  #shownPhase;
  #shownEvent;
  #eventKeys;
  #model = "";

  constructor(id, queueName, skippedKey) {
    this.element = getElement(id);
    this.queue = new Queue(queueName, () => this.renderChanges());
    this.#eventKeys = { accept: "saved", skip: skippedKey, undo: "undone" };
    for (const button of this.element.querySelectorAll("[data-action]")) {
      button.onclick = () => this.performAction(button.dataset.action);
    }
  }

  performAction(action) {
    return action === "undo" ? this.queue.undo() : this.queue.decide(action);
  }

  /** Return whether `key`, which is in lower case, belongs to this view. */
  handleKey(key, event) {
    const action = ACTIONS_BY_KEY[key];
    if (action && !event.repeat) this.performAction(action);
    return Boolean(action);
  }

  updateStatus(status) {
    this.#model = status.model;
    this.queue.refill(!this.element.hidden);
  }

  render() {
    this.#shownItem = this.#shownPhase = this.#shownEvent = undefined;
    this.renderChanges();
  }

  renderChanges() {
    const { current, decisions, lastEvent, phase } = this.queue;
    const select = (selector) => this.element.querySelector(selector);
    select(".item").hidden = !current;
    select(".placeholder").hidden = Boolean(current);
    for (const button of this.element.querySelectorAll("[data-action]")) {
      button.disabled = button.dataset.action === "undo" ? !decisions.length : !current;
    }
    const count = decisions.filter(({ action }) => action === "accept").length;
    const progress = [this.#model, translate("progress", { count })];
    select(".progress").textContent = progress.filter(Boolean).join(" · ");
    // Only what has changed is replaced, which keeps the focus and does not repeat announcements.
    if (phase !== this.#shownPhase) setChildren(select(".placeholder"), createExplanation(phase));
    if (lastEvent && lastEvent !== this.#shownEvent) {
      const label = translate(this.#eventKeys[lastEvent.action]);
      setChildren(select(".last-decision"), label, " ", createWords(lastEvent.words));
    }
    if (current && current !== this.#shownItem) {
      this.renderItem(current);
      getElement("announcement").textContent = current.words.join("，");
    }
    [this.#shownItem, this.#shownPhase, this.#shownEvent] = [current, phase, lastEvent];
  }
}
