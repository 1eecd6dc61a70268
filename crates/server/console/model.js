// One model: its metrics, importances, lookups, latency and drift.

import { html } from "./dom.js";
import { driftSection } from "./drift.js";
import { NONE, count, latency, percent, rounded, whole } from "./format.js";
import { lookedUp, named, problemsOfModel, requests } from "./health.js";
import {
  amount,
  button,
  card,
  code,
  empty,
  facts,
  figures,
  folded,
  grid,
  heading,
  labels,
  loading,
  meter,
  muted,
  nameLink,
  notFound,
  notice,
  notices,
  problemNotice,
  source,
} from "./parts.js";
import { to } from "./routes.js";

const STAGES = ["request", "parse", "lookups", "transforms", "score"];
const MOST_FEATURES = 15;
const MOST_CLASSES = 12;

export function model(known, name) {
  const { status, catalogue } = known;
  const [entry, live] = [named(catalogue?.models, name), named(status.models, name)];
  const isUnserved = Object.hasOwn(status.unready, name);
  if (!entry && !live && !isUnserved) return catalogue ? notFound("model", name) : loading();
  const bundle = live?.bundle;
  const actions = [
    entry && button(to("lineage", `model:${name}`), "Lineage"),
    live && button(to("trace", name), "Trace a request"),
  ];
  return html(
    "div.view",
    heading("Model", name, entry?.description, entry && labels(entry), actions),
    notices(
      problemsOfModel(known, name).map(problemNotice(to("models", name))),
      !live &&
        !isUnserved &&
        notice("", "This server doesn't serve it", "It was started with other models."),
      live &&
        !bundle &&
        notice(
          "",
          "Not fitted yet",
          `It serves only features until \`skewless fit ${name} ROWS\`.`,
        ),
    ),
    live && html("div.card", headline(live)),
    html(
      "div.pair",
      bundle ? importances(name, bundle) : entry && features(entry),
      live && lookups(live),
    ),
    bundle && driftSection(live),
    bundle && sources(bundle),
    live && html("div.pair", latencies(live), bundle && provenance(live, status.is_logging)),
  );
}

function sources(bundle) {
  const files = Object.entries(bundle.sources).map(([path, text]) => source(path, text));
  return files.length > 0 && card("Transforms", "as they were fitted", files);
}

function headline(live) {
  const measured = live.bundle?.adopted
    ? `on ${count(live.bundle.measured_on, "row")} that it may have seen`
    : live.bundle && `on ${count(live.bundle.held_out, "row")} held out${live.bundle.is_refitted ? ", before the refit" : ""}`;
  const metrics = Object.entries(live.bundle?.metrics ?? {});
  const [median, slowest] = live.seconds.request;
  return figures(
    ...metrics.map(([name, value]) => [name, rounded(value), measured]),
    ["Requests", amount(requests(live)), "since the server started"],
    ["Errors", amount(live.errors)],
    ["Median", latency(median), slowest !== null && `p99 ${latency(slowest)}`],
  );
}

const featureLink = (model, name) => nameLink("lineage", `model:${model}:${name}`, name);

const longGrid = (titles, rows) => folded(rows, MOST_FEATURES, (some) => grid(titles, some));

function importances(model, bundle) {
  const ranked = bundle.features.toSorted((a, b) => b.importance - a.importance);
  const row = ({ name, type, importance }) => [
    featureLink(model, name),
    html("code.muted", type),
    meter(["accent", importance / (ranked[0].importance || 1)]),
    percent(importance),
  ];
  return card(
    "Importance",
    "share of the trees' gain",
    longGrid(["Feature", "Type", "", "#Gain"], ranked.map(row)),
  );
}

function features({ name: model, features: names, derive }) {
  const row = (name) => [
    featureLink(model, name),
    Object.hasOwn(derive, name) && code(derive[name]),
  ];
  return card(
    "Features",
    whole(names.length),
    longGrid(["Feature", "Computed as"], names.map(row)),
  );
}

function outcomes(shares) {
  const total = shares ? lookedUp(shares) : 0;
  if (!total) return muted(NONE);
  const [found, missing, expired] = [shares.found, shares.missing, shares.expired].map(
    (rows) => rows / total,
  );
  const title = `${whole(shares.found)} found, ${whole(shares.missing)} missing, ${whole(shares.expired)} expired`;
  return html(
    "div.share",
    { title },
    meter(["good", found], ["warn", missing], ["bad", expired]),
    percent(found),
  );
}

function lookups({ lookups: live, tables, bundle }) {
  const row = ([alias, shares]) => [
    [
      html("div.name", alias),
      html("a.muted.small", { href: to("tables", tables[alias]) }, tables[alias]),
    ],
    outcomes(bundle?.lookups[alias]),
    outcomes(shares),
  ];
  const rows = Object.entries(live).map(row);
  if (!rows.length) return card("Lookups", null, empty("It looks nothing up."));
  const key = [
    html("span.key.good", "found"),
    html("span.key.warn", "missing"),
    html("span.key.bad", "expired"),
  ];
  return card("Lookups", key, longGrid(["Lookup", "Found in training", "Found live"], rows));
}

function latencies({ seconds }) {
  if (seconds.request[0] === null) return card("Latency", null, empty("No request yet."));
  const rows = STAGES.map((stage) => [
    stage === "request" ? "whole request" : stage,
    ...seconds[stage].map(latency),
  ]);
  return card(
    "Latency",
    "stages are timed for one request in 16",
    grid(["Stage", "#Median", "#p99"], rows),
  );
}

function provenance({ bundle, callers, logged }, isLogging) {
  const calls = Object.entries(callers).map(([name, number]) => `${name} (${whole(number)})`);
  const trees = count(bundle.trees, "tree") + (bundle.stopped_early ? ", stopped early" : "");
  return card(
    "Bundle",
    null,
    facts(
      ["Hash", code(bundle.hash)],
      ["Objective", bundle.objective],
      [
        "Classes",
        bundle.classes.length && folded(bundle.classes, MOST_CLASSES, (some) => some.join(", ")),
      ],
      ["Forest", `${trees}; ${bundle.kernel}`],
      [
        bundle.adopted ? "Adopted" : "Fitted",
        `with ${count(bundle.rows, "row")}, by Skewless ${bundle.fitted_by}`,
      ],
      ["Callers", calls.join(", ")],
      ["Prediction log", isLogging ? count(logged, "row") : "off"],
    ),
  );
}
