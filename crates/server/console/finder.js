// The lineage's Find box. It goes somewhere only on Enter, or when a suggestion is chosen.

import { html } from "./dom.js";
import { to } from "./routes.js";
import { fold } from "./search.js";

export function finder() {
  let nodes = new Map();
  const list = html("datalist", { id: "nodes" });
  const go = (node) => {
    input.value = "";
    location.assign(to("lineage", node.id));
  };
  const oninput = () => {
    input.setCustomValidity("");
    if (nodes.has(input.value)) go(nodes.get(input.value));
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const text = input.value.trim();
    const found = text && best([...nodes.values()], text);
    if (found) return go(found);
    input.setCustomValidity(text && "Nothing has this in its name.");
    input.reportValidity();
  };
  const placeholder = "Find a column, feature or table";
  const input = html("input", {
    type: "search",
    list: "nodes",
    "aria-label": "Find",
    placeholder,
    oninput,
  });
  const offer = (all) => {
    nodes = new Map(all.map((node) => [`${node.name} (${node.kind.replace("_", " ")})`, node]));
    list.replaceChildren(...[...nodes.keys()].map((value) => html("option", { value })));
  };
  return { element: html("form", { role: "search", onsubmit }, input, list), offer };
}

/** A whole name comes before a column's or a value's, and that before a part of one. */
function best(nodes, text) {
  const folded = fold(text);
  const fits = [
    (node) => node.name === text,
    (node) => fold(node.name) === folded,
    (node) => fold(node.name).endsWith(`.${folded}`),
    (node) => fold(node.name).includes(folded),
  ];
  const columnsFirst = nodes.toSorted((a, b) => (b.kind === "column") - (a.kind === "column"));
  return fits.map((fit) => columnsFirst.find(fit)).find(Boolean);
}
