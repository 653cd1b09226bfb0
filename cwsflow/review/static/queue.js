// The items that this page has leased from one of the server's queues, and the decisions on them.

import { callApi } from "./api.js";
import { showFailure, showToast } from "./dom.js";
import { translate } from "./strings.js";

const PREFETCH_COUNT = 10;
const RENEWAL_MILLISECONDS = 20_000;
// crypto.randomUUID is unavailable over plain HTTP from another machine.
const session = crypto.getRandomValues(new Uint32Array(4)).join("-");

/** An item has a `key`, its current `words`, and possibly the `conflicts` that are on screen. */
export class Queue {
  items = [];
  decisions = []; // the saved decisions, as { item, words, action }
  lastEvent = null; // the last decision or undo, in the same form
  phase = "loading";
  #name;
  #onChange;
  #requests = Promise.resolve();
  #unsavedItems = new Set();
  #isWaiting = false;
  #hasFailed = false;
  #renewalTime = 0;

  constructor(name, onChange) {
    this.#name = name;
    this.#onChange = onChange;
    addEventListener("pagehide", () => {
      callApi(`${name}/claim`, { session, item_count: 0 }, { keepalive: true }).catch(() => {});
      this.#renewalTime = 0;
    });
    addEventListener("beforeunload", (event) => this.#unsavedItems.size && event.preventDefault());
  }

  get current() {
    return this.items[0];
  }

  /** Run `task` after the earlier ones, so that the server sees decisions in their order. */
  enqueue(task) {
    const result = this.#requests.then(task);
    this.#requests = result.catch(() => {});
    return result;
  }

  /** Lease more items if `isShown` and few are left, and renew the lease when that is due. */
  refill(isShown) {
    const claimItems = async () => {
      const isLow = isShown && this.items.length <= PREFETCH_COUNT / 2;
      if (!isLow && !(this.items.length && Date.now() > this.#renewalTime)) return;
      const response = await callApi(`${this.#name}/claim`, {
        session,
        held_keys: this.#listLeasedItems().map((item) => item.key),
        item_count: isLow ? PREFETCH_COUNT - this.items.length : 0,
      });
      this.#renewalTime = Date.now() + RENEWAL_MILLISECONDS;
      this.phase = response.phase;
      const isHeld = (item) => item.isTyped || !response.lost_keys.includes(item.key);
      const newItems = response.items.map((item) => ({ words: [item.key], ...item }));
      this.items = [...this.items.filter(isHeld), ...newItems];
      this.#onChange();
    };
    // An error with a cause is an unavailable server, which the banner reports.
    return this.enqueue(claimItems).catch((error) => error.cause || showFailure(error));
  }

  /**
   * Accept or skip the current item. The next one appears at once, unless `shouldWait` is set
   * because the server may object. An item that is not saved returns to the queue.
   */
  async decide(action, shouldWait = false) {
    const item = this.current;
    if (!item || this.#isWaiting) return;
    const isWaiting = (this.#isWaiting = shouldWait || this.#hasFailed);
    const removeItem = () => (this.items = this.items.filter((other) => other !== item));
    const seen_conflicts = (item.conflicts ?? []).map((conflict) => conflict.words.join(" "));
    const body = { words: item.words, seen_conflicts };
    this.#unsavedItems.add(item);
    const saving = this.enqueue(async () => {
      const reason = await this.#save(item, action, body);
      if (reason) showToast(translate("notSaved", { text: item.key, reason }));
      if (reason && !isWaiting) this.items.splice(1, 0, item);
      if (!reason) removeItem();
      if (isWaiting) this.#isWaiting = false;
      this.#unsavedItems.delete(item);
      this.#onChange();
    });
    if (!isWaiting) {
      removeItem();
      this.#onChange();
    }
    await saving;
    await this.refill(true);
  }

  async undo() {
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    const undoLast = async () => {
      if (!this.decisions.length) return;
      const { item, action } = this.decisions.at(-1);
      const body = { session, words: item.words, was_accepted: action === "accept" };
      if (action === "accept" || !item.isTyped) await callApi(`${this.#name}/undo`, body);
      this.decisions.pop();
      this.items.unshift(item);
      this.lastEvent = { item, words: item.words, action: "undo" };
    };
    await this.enqueue(undoLast).catch(showFailure);
    this.#isWaiting = false;
    this.#onChange();
  }

  /** Store a decision. Return the reason if it was not stored. */
  async #save(item, action, body) {
    try {
      // A sentence that a person typed was never suggested, so skipping it stores nothing.
      if (action === "accept" || !item.isTyped) {
        const { is_saved, conflicts } = await callApi(`${this.#name}/${action}`, body);
        item.conflicts = conflicts;
        if (!is_saved) return translate("conflictReason");
      }
    } catch (error) {
      this.#hasFailed = true;
      return error.message;
    }
    this.#hasFailed = false;
    item.words = body.words;
    this.decisions.push((this.lastEvent = { item, words: body.words, action }));
  }

  #listLeasedItems() {
    return [...new Set([...this.#unsavedItems, ...this.items])].filter((item) => !item.isTyped);
  }
}
