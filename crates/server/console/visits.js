// The tab's history. Back and Forward return to a page as it was left, and to the same place on it.

const MOST_KEPT = 30;

/** By the id that each entry of the history holds, with the oldest first. */
const kept = new Map();
let shown = null;

// The browser would scroll before the page is there.
history.scrollRestoration = "manual";

/** Leaves the page that is shown. Gives the visit that the history is at, with `open()` as its page if it is new. */
export function arrive(open) {
  if (shown) {
    const boxes = [document.scrollingElement, ...document.querySelectorAll(".canvas, .scroll")];
    shown.places = boxes.map((box) => [box, box.scrollLeft, box.scrollTop]);
  }
  if (!history.state) history.replaceState(Math.random() + 1, "");
  const id = history.state;
  shown = kept.get(id) ?? { page: open(), places: [[document.scrollingElement, 0, 0]] };
  kept.delete(id);
  kept.set(id, shown);
  if (kept.size > MOST_KEPT) kept.delete(kept.keys().next().value);
  return shown;
}

export const restoreScroll = ({ places }) =>
  places.forEach(([box, left, top]) => box.scrollTo(left, top));

/** Changes the address of this visit. */
export const readdress = (hash) => history.replaceState(history.state, "", hash);
