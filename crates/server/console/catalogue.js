// Everything that the project defines, with a search.

import { html, patched } from "./dom.js";
import { count, whole } from "./format.js";
import {
  badge,
  card,
  code,
  empty,
  heading,
  labels,
  loading,
  muted,
  nameLink,
  prose,
  source,
} from "./parts.js";
import { to } from "./routes.js";
import { search } from "./search.js";
import { readdress } from "./visits.js";

const MOST_CHIPS = 16;

export function catalogue(query) {
  let all = null;
  const tally = html("span.muted", { role: "status" });
  const results = patched(() => {
    const found = sections(all, input.value);
    const total = count(found.flatMap(([, entries]) => entries).length, "result");
    const section = ([title, entries]) =>
      card(title, whole(entries.length), html("ul.entries", entries));
    if (tally.textContent !== total) tally.textContent = total;
    const none = empty("Nothing matches ", code(input.value), ".");
    return html("div.view", found.length ? found.map(section) : none);
  });
  const oninput = () => {
    readdress(to("catalogue", input.value));
    results();
  };
  const placeholder = "Search names, descriptions, tags and owners";
  const attributes = { type: "search", "aria-label": "Search", placeholder, value: query };
  const input = html("input", { ...attributes, oninput });
  const page = html(
    "div.view",
    heading(null, "Catalogue", "The models, tables, files and functions that this server knows."),
    html("div.toolbar", input, tally),
  );
  return ({ catalogue: latest }) => {
    if (!latest) return loading();
    if (latest === all) return page;
    all = latest;
    const shown = results();
    if (!shown.parentNode) page.append(shown);
    return page;
  };
}

/** Each is a title and its entries. */
function sections(all, query) {
  const { models, tables, files, functions } = search(all, query);
  const withParts = (kind, each, ...marks) => {
    const id = `${kind}:${each.name}`;
    const broken = Object.hasOwn(all.faults, id) && badge("bad", "broken");
    const title = nameLink(`${kind}s`, each.name);
    return entry(title, [broken, marks, labels(each)], each.description, chips(id, each.parts));
  };
  const file = (each) =>
    entry(
      nameLink("lineage", `file:${each.name}`, each.name),
      labels(each),
      each.description,
      code(each.source),
    );
  return [
    [
      "Models",
      models.map((each) => withParts("model", each, !each.fitted && badge("", "not fitted"))),
    ],
    ["Tables", tables.map((each) => withParts("table", each, each.from && viewOf(each.from)))],
    ["Files", files.map(file)],
    ["Functions", functions.map((each) => functionEntry(each, all.sources))],
  ].filter(([, entries]) => entries.length);
}

const viewOf = (parent) => badge("", `view of ${parent}`);

const entry = (title, marks, description, detail) =>
  html(
    "li",
    html("div.chips", title, marks),
    html("div", description && html("p", description), detail),
  );

function functionEntry({ name, module, standard, parameters, returns, doc }, sources) {
  const list = parameters.map((each) => `${each.name}: ${each.type}`).join(", ");
  const marks = [html("span.tag", module), !standard && badge("accent", "this project's")];
  return entry(
    html("span.name", name),
    marks,
    prose(doc),
    [
      html("code.muted", `(${list}) → ${returns}`),
      !standard && Object.hasOwn(sources, module) && source("Source", sources[module]),
    ],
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
