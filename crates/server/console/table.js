// One table: its freshness, checks and columns.

import { html } from "./dom.js";
import { NONE, ago, duration } from "./format.js";
import { freshness, storeProblems, tableProblems } from "./health.js";
import {
  badge,
  button,
  card,
  code,
  empty,
  facts,
  figures,
  grid,
  heading,
  labels,
  muted,
  nameLink,
  notFound,
  notice,
  prose,
  when,
} from "./parts.js";
import { to } from "./routes.js";

export function table({ status, catalogue }, name) {
  const entry = catalogue.tables.find((each) => each.name === name);
  if (!entry) return notFound("table", name);
  const live = status.tables.find((each) => each.name === name);
  const problems = [...storeProblems(status), ...(live ? tableProblems(live, status.now) : [])];
  return html(
    "div.view",
    heading(
      "Table",
      name,
      entry.description,
      labels(entry),
      button(to("lineage", `table:${name}`), "Lineage"),
    ),
    entry.deprecated !== null && notice("warn", "This table is deprecated", entry.deprecated),
    problems.map(({ tone, title, detail }) => notice(tone, title, detail)),
    live && html("div.card", timeline(live, status.now)),
    card("Columns", null, columns(entry)),
    html("div.pair", checks(live?.checks, status.now), definition(entry, catalogue.lineage)),
  );
}

function timeline(live, now) {
  const { tone, word } = freshness(live, now);
  return figures(
    ["State", badge(tone, word)],
    ["Published", when(live.published_at, now)],
    ["Newest row", when(live.newest, now)],
    ["Last push", when(live.last_push_at, now)],
    ["TTL", live.ttl ? duration(live.ttl) : muted(NONE)],
  );
}

function columns(entry) {
  const isKey = (name) => Object.hasOwn(entry.keys, name);
  const row = ([name, column]) => [
    html(
      "div.chips",
      nameLink("lineage", `table:${entry.name}:${name}`, name),
      isKey(name) && badge("accent", "key"),
      name === entry.time && badge("accent", "time"),
    ),
    code(column.type),
    column.formula && code(column.formula),
    html(
      "div.chips",
      column.description,
      labels(column),
      column.deprecated && muted(column.deprecated),
    ),
  ];
  const keysFirst = Object.entries(entry.details).sort(([a], [b]) => isKey(b) - isKey(a));
  return grid(["Column", "Type", "Computed as", "About"], keysFirst.map(row));
}

function checks(run, now) {
  if (!run?.findings.length) {
    return card(
      "Checks",
      null,
      empty("None has run. ", code("skewless check"), " runs those that the table defines."),
    );
  }
  const result = ({ passed, blocks }) => {
    if (passed) return badge("good", "passed");
    return blocks ? badge("bad", "failed, blocks") : badge("warn", "failed, warns");
  };
  const rows = run.findings.map((each) => [code(each.check), result(each), prose(each.found)]);
  return card("Checks", `ran ${ago(run.at, now)}`, grid(["Check", "Result", "Found"], rows));
}

function definition(entry, { nodes, edges }) {
  const id = `table:${entry.name}`;
  const readers = new Set(edges.filter(([from]) => from === id).map(([, to]) => nodes[to].parent));
  const links = [...readers]
    .filter((reader) => reader && reader !== id)
    .map((reader) => nameLink(`${nodes[reader].kind}s`, nodes[reader].name));
  return card(
    "Definition",
    null,
    facts(
      ["Source", entry.source && code(entry.source)],
      ["Query", entry.sql && html("pre", entry.sql)],
      ["Read by", links.length ? html("div.chips", links) : muted("nothing")],
    ),
  );
}
