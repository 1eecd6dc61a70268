// One table: its freshness, checks and columns.

import { html } from "./dom.js";
import { NONE, ago, duration } from "./format.js";
import { freshness, named, problemsOfTable } from "./health.js";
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
  loading,
  muted,
  nameLink,
  notFound,
  notice,
  notices,
  problemNotice,
  prose,
  when,
} from "./parts.js";
import { to } from "./routes.js";

/** As the definitions spell them. */
const SETTINGS = [
  "topic",
  "time",
  "known",
  "delay",
  "every",
  "id",
  "where",
  "ttl",
  "keep",
  "retain",
  "sql_file",
];

export function table(known, name) {
  const { status, catalogue } = known;
  const [entry, live] = [named(catalogue?.tables, name), named(status.tables, name)];
  if (!entry && !live) return catalogue ? notFound("table", name) : loading();
  const actions = entry && [labels(entry), button(to("lineage", `table:${name}`), "Lineage")];
  return html(
    "div.view",
    heading("Table", name, entry?.description, actions),
    notices(
      entry &&
        entry.deprecated !== null &&
        notice("warn", "This table is deprecated", entry.deprecated),
      problemsOfTable(known, name).map(problemNotice(to("tables", name))),
    ),
    live && html("div.card", timeline(live, status.now)),
    entry && card("Columns", null, columns(entry)),
    html(
      "div.pair",
      checks(live?.checks, status.now),
      entry && definition(entry, catalogue.lineage),
    ),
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

const earlierNames = ({ renamed_from: names }) => names.length > 0 && code(names.join(", "));

function columns(entry) {
  const isKey = (name) => Object.hasOwn(entry.keys, name);
  const row = ([name, column]) => [
    html(
      "div.chips",
      nameLink("lineage", `table:${entry.name}:${name}`, name),
      isKey(name) && badge("accent", "key"),
      name === entry.time && badge("accent", "time"),
      column.inherited && badge("", "inherited"),
    ),
    html("code.muted", column.type),
    column.formula && code(column.formula),
    html(
      "div.chips",
      column.description,
      labels(column),
      earlierNames(column) && muted("was ", earlierNames(column)),
      column.deprecated && muted(column.deprecated),
    ),
  ];
  const keysFirst = Object.entries(entry.details).sort(([a], [b]) => isKey(b) - isKey(a));
  return grid(["Column", "Type", "Computed as", "About"], keysFirst.map(row), "stacked");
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
  const titles = ["Check", "Result", "Found"];
  return card("Checks", `ran ${ago(run.at, now)}`, grid(titles, rows, "stacked"));
}

function definition(entry, { nodes, edges }) {
  const id = `table:${entry.name}`;
  const reads = edges.filter(([from]) => from === id);
  const links = [...new Set(reads.map(([, to]) => nodes[to].parent ?? to))]
    .filter((reader) => reader !== id)
    .map((reader) => nameLink(`${nodes[reader].kind}s`, nodes[reader].name));
  const params = Object.entries(entry.params).map(([name, x]) => `${name} = ${x}`);
  return card(
    "Definition",
    null,
    facts(
      ["View of", entry.from && nameLink("tables", entry.from)],
      ["Source", entry.source !== entry.sql_file && entry.source && code(entry.source)],
      ...SETTINGS.map((key) => [key, entry[key] && code(entry[key])]),
      ["renamed_from", earlierNames(entry)],
      ["params", params.length && html("pre", params.join("\n"))],
      ["Query", entry.sql && html("pre", entry.sql.trim())],
      ["Read by", links.length ? html("div.chips", links) : muted("nothing")],
    ),
  );
}
