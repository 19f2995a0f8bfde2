// The page's state is in its URL's fragment, so that every view has a link, in a file too.

/** @returns {Route} */
export function readRoute() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** Returns a link to the present route with changes. An empty value removes its key. @param {Route} changes */
export function linkTo(changes) {
  const entries = Object.entries({ ...readRoute(), ...changes });
  return `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
}

/** Changes the URL, with no new entry in the history and no hashchange event. @param {Route} changes */
export function amendRoute(changes) {
  try {
    history.replaceState(null, "", linkTo(changes));
  } catch {
    // Browsers limit how often the URL may change, which a held arrow key exceeds.
  }
}

export const listLink = () => linkTo({ run: "", step: "", at: "" });
