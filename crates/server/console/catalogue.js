// Everything that the project defines, with a search.

import { html } from "./dom.js";
import { count, whole } from "./format.js";
import { badge, card, code, empty, heading, labels, muted, nameLink, prose } from "./parts.js";
import { to } from "./routes.js";

const MOST_CHIPS = 16;

export function catalogue({ catalogue: all }, query) {
  const results = html("div.view");
  const tally = html("span.muted", { role: "status" });
  const draw = (text) => {
    const sections = search(all, text.toLowerCase().split(/\s+/).filter(Boolean));
    const found = sections.flatMap(([, entries]) => entries).length;
    const section = ([title, entries]) =>
      card(title, whole(entries.length), html("ul.entries", entries));
    tally.textContent = count(found, "result");
    results.replaceChildren(...sections.filter(([, entries]) => entries.length).map(section));
    if (!found) results.append(empty("Nothing matches ", code(text), "."));
  };
  const oninput = ({ target }) => {
    history.replaceState(null, "", to("catalogue", target.value));
    draw(target.value);
  };
  const placeholder = "Search names, descriptions, tags and owners";
  const input = html("input", {
    type: "search",
    "aria-label": "Search",
    placeholder,
    value: query,
    oninput,
  });
  draw(query);
  return html(
    "div.view",
    heading(null, "Catalogue", "The models, tables, files and functions that this server knows."),
    html("div.toolbar", input, tally),
    results,
  );
}

const textOf = (name, about) =>
  [name, about.description, about.owner, ...about.tags, about.deprecated !== null && "deprecated"]
    .filter(Boolean)
    .join(" ");

/** As `skewless list` does, it keeps the entries in which every word stands. */
function search({ models, tables, files, functions }, words) {
  const hasAll = (text) => words.every((word) => text.toLowerCase().includes(word));
  const isHit = (text) => words.some((word) => text.toLowerCase().includes(word));

  const model = (each) => {
    if (!hasAll(`${textOf(each.name, each)} ${each.features.join(" ")}`)) return [];
    const parts = each.features.map((name) => ({ name, isHit: isHit(name) }));
    const marks = [!each.fitted && badge("", "not fitted"), labels(each)];
    const title = nameLink("models", each.name);
    return [entry(title, marks, each.description, chips(`model:${each.name}`, parts))];
  };
  const table = (each) => {
    const own = textOf(each.name, each);
    const parts = Object.entries(each.details).map(([name, column]) => {
      const text = textOf(name, column);
      return { ...column, name, isHit: isHit(text) && hasAll(`${own} ${text}`) };
    });
    if (!hasAll(own) && !parts.some((part) => part.isHit)) return [];
    const title = nameLink("tables", each.name);
    return [entry(title, labels(each), each.description, chips(`table:${each.name}`, parts))];
  };
  const file = (each) =>
    entry(
      nameLink("lineage", `file:${each.name}`, each.name),
      labels(each),
      each.description,
      code(each.source),
    );
  const functionText = (each) => `${each.module} ${each.name} ${each.doc}`;
  return [
    ["Models", models.flatMap(model)],
    ["Tables", tables.flatMap(table)],
    ["Files", files.filter((each) => hasAll(textOf(each.name, each))).map(file)],
    ["Functions", functions.filter((each) => hasAll(functionText(each))).map(functionEntry)],
  ];
}

const entry = (title, marks, description, detail) =>
  html(
    "li",
    html("div.chips", title, marks),
    html("div", description && html("p", description), detail),
  );

function functionEntry({ name, module, standard, parameters, returns, doc }) {
  const list = parameters.map((each) => `${each.name}: ${each.type}`).join(", ");
  const marks = [html("span.tag", module), !standard && badge("accent", "this project's")];
  return entry(
    html("span.name", name),
    marks,
    prose(doc),
    html("code.muted", `(${list}) → ${returns}`),
  );
}

/** A table's columns or a model's features, with those that the search hit first. */
function chips(parent, parts) {
  const shown = parts.toSorted((a, b) => b.isHit - a.isHit).slice(0, MOST_CHIPS);
  const chip = ({ name, type, isHit, deprecated, description }) =>
    html(
      `a.chip${isHit ? ".hit" : ""}`,
      { href: to("lineage", `${parent}:${name}`), title: description },
      typeof deprecated === "string" ? html("s", name) : name,
      type && muted(` ${type}`),
    );
  const more = parts.length - shown.length;
  return html("div.chips", shown.map(chip), more > 0 && muted(`and ${more} more`));
}
