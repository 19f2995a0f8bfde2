// Gets runs from the server or, in a self-contained file, from the page itself.
import { byId } from "./dom.js";

/** @type {Boot} */
export const boot = JSON.parse(byId("boot").textContent);

/** The server's word that it cannot use a policy. */
export class PolicyError extends Error {}

/** @param {Question} question @returns {Update} */
function updateInFile({ run }) {
  const place = boot.first.overview?.keys.indexOf(run) ?? -1;
  return { revision: 0, timeline: place < 0 ? undefined : JSON.parse(byId(`run-${place}`).textContent) };
}

/** @param {Question} question @param {AbortSignal} signal @returns {Promise<Update>} */
export async function loadUpdate(question, signal) {
  if (!boot.served) return updateInFile(question);
  const query = new URLSearchParams(Object.entries(question).map(([key, value]) => [key, String(value)]));
  const response = await fetch(`api/runs?${query}`, { signal }).catch(() => {
    throw new Error("The server does not answer. Is agentfsm view still running?");
  });
  if (response.ok) return response.json();
  throw new (response.status === 400 ? PolicyError : Error)((await response.text()).trim());
}
