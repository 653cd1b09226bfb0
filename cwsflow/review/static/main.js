// Navigation, the keyboard, the language, and polling of the server's status.

import { callApi, coalesceCalls } from "./api.js";
import { CorrectView } from "./correct.js";
import { DecideView } from "./decide.js";
import { createElement, getElement, setChildren } from "./dom.js";
import { switchLanguage, translate, translateDocument } from "./strings.js";
import { TryView } from "./try.js";
import { WordsView } from "./words.js";

const POLL_MILLISECONDS = 1500;
let status = null;
let shownMessages = "";

const pollStatus = coalesceCalls(async () => {
  try {
    // A hidden page still renews its leases, but does not make the server look for new work.
    if (!document.hidden || !status) status = await callApi("status");
  } catch (error) {
    return showBanner([error.message]);
  }
  showBanner([status.error, ...status.warnings].filter(Boolean));
  for (const view of views) view.updateStatus(status);
});

const correctView = new CorrectView();
const tryView = new TryView((words) => {
  correctView.insertWords(words);
  location.hash = "correct";
});
const views = [correctView, new WordsView(), tryView, new DecideView(pollStatus)];
const getCurrentView = () => views.find((view) => location.hash === `#${view.element.id}`);
const focusView = () => (getCurrentView() ?? correctView).element.focus({ preventScroll: true });

function showBanner(messages) {
  if (shownMessages === String(messages)) return;
  shownMessages = String(messages);
  const banner = Object.assign(getElement("banner"), { hidden: !messages.length });
  const paragraphs = messages.map((message) => createElement("p", {}, message));
  const onclick = () => (banner.hidden = true);
  const button = createElement("button", { className: "quiet", onclick }, translate("hide"));
  setChildren(banner, createElement("div", {}, paragraphs), button);
}

function showView() {
  const currentView = getCurrentView();
  if (!currentView) return location.replace("#correct");
  translateDocument();
  document.title = `${translate(currentView.element.id)} · cwsflow`;
  for (const view of views) view.element.hidden = view !== currentView;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === location.hash ? "page" : null;
  }
  currentView.render();
  focusView();
  scrollTo(0, 0);
  pollStatus();
}

function handleKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { target } = event;
  if (target.matches("input, textarea")) {
    if (event.key === "Escape") focusView();
    return;
  }
  // Enter activates a focused control, except a gap, where Space toggles and Enter accepts.
  if (event.key === "Enter" && target.matches("a, button:not(.gap)")) return;
  const digit = event.code.match(/^Digit(\d)$/)?.[1];
  if (event.shiftKey && views[digit - 1]) {
    location.hash = views[digit - 1].element.id;
  } else if (getCurrentView()?.handleKey?.(event.key.toLowerCase(), event)) {
    event.preventDefault();
  }
}

getElement("language").onclick = () => {
  switchLanguage();
  showView();
};
// A clicked control gives up the focus, so that Enter accepts instead of repeating the click.
addEventListener("click", (event) => {
  const isPointerClick = event.detail > 0 && event.composedPath().some(isControl);
  if (isPointerClick) focusView();
});
const isControl = (node) => node.matches?.("a, button");
addEventListener("keydown", handleKey);
addEventListener("hashchange", showView);
addEventListener("visibilitychange", pollStatus);
setInterval(pollStatus, POLL_MILLISECONDS);
showView();
