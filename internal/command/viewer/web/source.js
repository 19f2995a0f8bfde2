// Gets runs from the server or, in a self-contained file, from the page itself.
import { byId } from "./dom.js";

/** @type {Boot} */
export const boot = JSON.parse(byId("boot").textContent);

/** The server's word that it cannot use a policy. */
export class PolicyError extends Error {}

let asking = new AbortController();

/** Ends the request before it, which spares the server a replay that nobody waits for. */
async function ask(/** @type {string} */ path, /** @type {string} */ policy) {
  asking.abort();
  asking = new AbortController();
  const response = await fetch(`${path}?${new URLSearchParams({ policy })}`, { signal: asking.signal }).catch(() => {
    throw new Error("The server does not answer. Is agentfsm view still running?");
  });
  if (response.ok) return response.json();
  throw new (response.status === 400 ? PolicyError : Error)(await response.text());
}

/** @param {string} policy the form's changes, as JSON @returns {Promise<Overview>} */
export async function loadOverview(policy) {
  return boot.served && policy ? ask("api/runs", policy) : boot.overview;
}

/** @param {number} id @param {string} policy @returns {Promise<Timeline>} */
export async function loadTimeline(id, policy) {
  return boot.served ? ask(`api/runs/${id}`, policy) : JSON.parse(byId(`run-${id}`).textContent);
}
