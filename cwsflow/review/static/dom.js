// Helpers that build elements. A string always becomes a text node, and is never parsed as HTML.

import { translate } from "./strings.js";

const TOAST_MILLISECONDS = 8000;
let toastTimer;

export const getElement = (id) => document.getElementById(id);

/** Create an element with DOM `properties`. Children that are not strings or nodes are omitted. */
export function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  setChildren(element, ...children);
  return element;
}

export function setChildren(element, ...children) {
  const isContent = (child) => typeof child === "string" || child instanceof Node;
  element.replaceChildren(...children.flat().filter(isContent));
}

/** Show Chinese `words` with visible gaps between them. */
export function createWords(words, tag = "span") {
  return createElement(tag, { lang: "zh-Hans", className: "words" }, words.join(" "));
}

export const createNote = (text) => createElement("span", { className: "note" }, text);

/** Return the title and the help text that strings.js has for `key`. */
export function createExplanation(key) {
  const title = createElement("strong", {}, translate(key));
  return [title, createElement("p", {}, translate(`${key}Help`))];
}

/** Create a button that asks for a second click before it calls `onConfirm`. */
export function createConfirmButton(label, className, onConfirm) {
  const button = createElement("button", { className }, label);
  const reset = () => Object.assign(button, { className, textContent: label });
  button.onblur = reset;
  button.onclick = async (event) => {
    if (!button.classList.contains("confirming")) {
      event.stopPropagation(); // the button keeps the focus, so that leaving it cancels
      button.classList.add("confirming");
      button.textContent = translate("confirm", { action: label });
      button.focus();
    } else if (event.detail < 2) {
      // The second click of a double click is not a confirmation.
      button.disabled = true;
      await onConfirm().catch(showFailure);
      reset().disabled = false;
    } else {
      event.stopPropagation();
    }
  };
  return button;
}

export function showToast(message) {
  const toast = Object.assign(getElement("toast"), { hidden: false, textContent: message });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.hidden = true), TOAST_MILLISECONDS);
}

export const showFailure = (error) => showToast(translate("failure", { reason: error.message }));
