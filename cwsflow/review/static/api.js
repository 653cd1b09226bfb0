// Requests to the server.

import { translate } from "./strings.js";

/** POST `body` as JSON and return the response, or throw an error with the server's message. */
export async function callApi(path, body = {}, options = {}) {
  const url = new URL(`api/${path}`, location.origin + location.pathname);
  const headers = { "Content-Type": "application/json" };
  let response;
  try {
    response = await fetch(url, {
      method: "POST",
      headers,
      body: JSON.stringify(body),
      ...options,
    });
  } catch (cause) {
    throw new Error(translate("offline"), { cause });
  }
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  throw new Error(error ?? `HTTP ${response.status} ${response.statusText}`);
}

/** Wrap the async `task`. Calls during a run cause one more run, which sees the latest input. */
export function coalesceCalls(task) {
  let isRunning = false;
  let isOutdated = false;
  return async () => {
    isOutdated = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isOutdated) {
        isOutdated = false;
        await task();
      }
    } finally {
      isRunning = false;
    }
  };
}
