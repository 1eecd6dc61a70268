// The first page: what needs attention, then every model and table.

import { html, svg } from "./dom.js";
import { NONE, count, duration, latency, rounded, sum, whole } from "./format.js";
import {
  allProblems,
  answered,
  driftVerdict,
  failedChecks,
  freshness,
  named,
  readiness,
  requests,
  silence,
} from "./health.js";
import {
  amount,
  badge,
  card,
  code,
  empty,
  figures,
  folded,
  grid,
  heading,
  muted,
  nameLink,
  notice,
  prose,
  when,
} from "./parts.js";

const MOST_PROBLEMS = 6;

export function overview(known) {
  const { status, catalogue, isStale } = known;
  const { models, tables } = status;
  const [good, all] = [answered, requests].map((each) => sum(models.map(each)));
  const served = `${good === all ? "" : `${whole(good)} of `}${count(all, "request")}`;
  const summary = `${count(models.length, "model")} and ${count(tables.length, "table")}. ${served} answered since this server started.`;
  const fittedFirst = models.toSorted((a, b) => !a.bundle - !b.bundle);
  return html(
    "div.view",
    heading(null, "Overview", summary),
    html("div", attention(allProblems(known), isStale || !catalogue)),
    models.length
      ? html(
          "div.tiles",
          fittedFirst.map((model) =>
            modelTile(model, named(catalogue?.models, model.name), status),
          ),
        )
      : empty("No model is served. Define one in ", code("skewless.toml"), "."),
    card("Tables", "freshness and data checks", tableGrid(status)),
  );
}

function attention(problems, isUnsure) {
  if (!problems.length) {
    return isUnsure
      ? notice("", "Waiting for the server to say whether all is well")
      : notice("good", "Nothing needs attention");
  }
  const line = ({ tone, title, detail, href }) =>
    html(
      "li",
      badge(tone, tone === "bad" ? "problem" : "warning"),
      html(href ? "a" : "strong", { href }, prose(title)),
      detail && muted(prose(detail)),
    );
  const list = (some) => html("ul.problems", some.map(line));
  return card("Needs attention", whole(problems.length), folded(problems, MOST_PROBLEMS, list));
}

function modelTile(model, entry, status) {
  const { bundle } = model;
  const { tone, word } = readiness(model, status);
  const [metric] = Object.entries(bundle?.metrics ?? {});
  return html(
    "section.card.tile",
    { "aria-label": model.name },
    html("header", html("h2", nameLink("models", model.name)), badge(tone, word)),
    entry?.description && html("p.muted", entry.description),
    figures(
      ["Requests", amount(requests(model))],
      ["Errors", amount(model.errors)],
      ["p99", latency(model.seconds.request[1])],
      metric && [metric[0], rounded(metric[1], 3)],
    ),
    bundle
      ? driftStrip(model)
      : html(
          "p.muted",
          "It is not fitted, so it serves only features until ",
          code(`skewless fit ${model.name} ROWS`),
          ".",
        ),
  );
}

/** A cell for each feature, and for the score. Many classes' scores would crowd the features out. */
function driftStrip(model) {
  const hasClasses = model.drift.filter((each) => each.is_score).length > 1;
  const drift = model.drift.filter((each) => !(hasClasses && each.is_score));
  const verdicts = drift.map(driftVerdict);
  const step = 100 / drift.length;
  const cell = ({ tone, word }, at) =>
    svg(
      `rect.${tone}`,
      { x: `${at * step}%`, width: `${step * 0.88}%`, height: "100%", rx: 2 },
      svg("title", `${drift[at].name}: ${word}`),
    );
  const tally = ["drifted", "shifted", "stable"]
    .map((word) => [verdicts.filter((verdict) => verdict.word === word).length, word])
    .filter(([number]) => number)
    .map((pair) => pair.join(" "));
  const waiting = drift[0]?.rows ? "Too few rows to measure drift" : silence(model);
  return html(
    "div",
    svg("svg.strip", { "aria-hidden": "true" }, verdicts.map(cell)),
    html("p.muted.small", tally.join(" · ") || waiting),
  );
}

function tableGrid({ tables, now }) {
  if (!tables.length) return empty("There are no tables.");
  const row = (table) => {
    const { tone, word } = freshness(table, now);
    return [
      nameLink("tables", table.name),
      badge(tone, word),
      when(table.published_at, now),
      when(table.newest, now),
      when(table.last_push_at, now),
      table.ttl ? duration(table.ttl) : muted(NONE),
      checkTally(table),
    ];
  };
  const titles = ["Table", "State", "Published", "Newest row", "Last push", "TTL", "Checks"];
  return grid(titles, tables.map(row), "stacked");
}

function checkTally(table) {
  const [total, failed] = [table.checks?.findings.length, failedChecks(table)];
  if (!total) return muted(NONE);
  if (!failed.length) return badge("good", `${total} passed`);
  const tone = failed.some((finding) => finding.blocks) ? "bad" : "warn";
  return badge(tone, `${failed.length} of ${total} failed`);
}
