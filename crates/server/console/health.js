// Judges a status. The limits on PSI and on a ttl are also those of deploy/alerts.yml.

import { age, ago, count, duration, percent, sum, whole } from "./format.js";
import { to } from "./routes.js";

export const FEWEST_ROWS = 100;
export const PSI = { shifted: 0.1, drifted: 0.25 };
const NEAR_TTL = 0.8;
const LOOKUP_FALL = 0.1;
/** In standard errors. */
const BEYOND_CHANCE = 4;
/** The shares of recent requests that must fail for a warning, and for a problem. */
const FAILING = { warn: 0.01, bad: 0.5 };
/** Fewer bad requests than this are only a warning, whatever their share. */
const MANY_BAD_REQUESTS = 10;
const MOST_NAMES = 5;

export const answered = (model) => sum(Object.values(model.callers));

export const requests = (model) => answered(model) + model.errors;

/** Why a fitted model has no live rows to compare with training. */
export function silence(model) {
  if (!requests(model)) return "No traffic yet";
  return answered(model) ? "No prediction from this bundle yet" : "Every request has failed";
}

/** "bad", "warn", or "" if few recent requests failed. */
function failing(failures) {
  const share = failures ? failures.failed / failures.requests : 0;
  if (share < FAILING.warn) return "";
  const isStray = failures.is_callers && failures.failed < MANY_BAD_REQUESTS;
  return share >= FAILING.bad && !isStray ? "bad" : "warn";
}

export function readiness(model, status) {
  if (Object.hasOwn(status.unready, model.name)) return { tone: "bad", word: "can't answer" };
  if (failing(model.failures) === "bad") return { tone: "bad", word: "failing" };
  return model.bundle ? { tone: "good", word: "fitted" } : { tone: "", word: "not fitted" };
}

export const lookedUp = (shares) => shares.found + shares.missing + shares.expired;

export function driftVerdict({ psi, follows_clock: followsClock }) {
  if (followsClock) return { tone: "", word: "follows the clock", rank: 0 };
  if (psi === null) return { tone: "", word: "too few rows", rank: 0 };
  if (psi > PSI.drifted) return { tone: "bad", word: "drifted", rank: 2 };
  if (psi > PSI.shifted) return { tone: "warn", word: "shifted", rank: 1 };
  return { tone: "good", word: "stable", rank: 0 };
}

export function freshness(table, now) {
  if (table.is_published === null) return { tone: "", word: "unknown" };
  if (!table.is_published) return { tone: "warn", word: "unpublished" };
  if (table.refusal) return { tone: "bad", word: "data lost" };
  const used = table.ttl && table.newest !== null ? (now - table.newest) / table.ttl : 0;
  if (used > 1) return { tone: "bad", word: "expired" };
  if (used > NEAR_TTL) return { tone: "warn", word: "near its ttl" };
  return { tone: "good", word: "published" };
}

export const failedChecks = (table) => table.checks?.findings.filter((each) => !each.passed) ?? [];

function listed(names) {
  const more = names.length - MOST_NAMES;
  const first = names.slice(0, MOST_NAMES).map((name) => `\`${name}\``);
  return first.join(", ") + (more > 0 ? ` and ${more} more` : "");
}

const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

export const named = (entries, name) => entries?.find((each) => each.name === name);

/** Gives a list of problems, each `{ tone, title, detail, href }`, and a way to add one. */
function problemsOf(kind, name, { catalogue }) {
  const found = [];
  const add = (tone, title, detail) =>
    found.push({ tone, title: `\`${name}\` ${title}`, detail, href: to(`${kind}s`, name) });
  return { found, add, fault: own(catalogue?.faults, `${kind}:${name}`) };
}

/** Features come first, since they are the cause. */
function drifted({ drift }) {
  const all = drift.filter((each) => each.psi > PSI.drifted).sort((a, b) => b.psi - a.psi);
  const [features, scores] = [false, true].map((isScore) =>
    all.filter((each) => each.is_score === isScore).map((each) => each.name),
  );
  const ofScores = scores.length > 1 ? `the scores of ${scores.length} classes` : listed(scores);
  return [listed(features), ofScores].filter(Boolean).join("; ");
}

function fallenLookups({ lookups, bundle }) {
  const share = (shares) => shares.found / lookedUp(shares);
  const falls = Object.entries(lookups).flatMap(([alias, live]) => {
    const trained = bundle?.lookups[alias];
    if (!trained || lookedUp(live) < FEWEST_ROWS) return [];
    const text = `\`${alias}\` ${percent(share(live))}, down from ${percent(share(trained))}`;
    const both = (trained.found + live.found) / (lookedUp(trained) + lookedUp(live));
    const error = Math.sqrt(both * (1 - both) * (1 / lookedUp(trained) + 1 / lookedUp(live)));
    const fall = share(trained) - share(live);
    return fall > Math.max(LOOKUP_FALL, BEYOND_CHANCE * error) ? [text] : [];
  });
  return falls.join("; ");
}

/** The tone, title and detail of a problem. A cause that is `said` elsewhere isn't repeated. */
function failed(failures, [one, many], now, said) {
  const { failed: some, requests: all, last_at: at, why } = failures;
  const which = all > 1 ? `${whole(some)} of its last ${whole(all)} ${many}` : `its last ${one}`;
  const cause = why === said ? "." : `: ${why}`;
  return [failing(failures), `failed ${which}`, `The latest was ${ago(at, now)}${cause}`];
}

function modelProblems(name, known) {
  const { status } = known;
  const { found, add, fault } = problemsOf("model", name, known);
  const [model, unready] = [named(status.models, name), own(status.unready, name)];
  if (unready && !model) add("bad", "is not served", unready);
  // A store that is down is said once, for all models.
  else if (unready && !status.store_error) add("bad", "can't answer", unready);
  if (fault && fault !== unready) add("warn", "has a broken definition", fault);
  if (!model) return found;

  if (failing(model.failures)) {
    add(...failed(model.failures, ["request", "requests"], status.now, unready));
  }
  if (model.refusal) {
    const what = model.bundle ? "bundle" : "bundle or definition";
    add("bad", `has a new ${what} that is not served`, model.refusal);
  }
  const warnings = [
    ["has drifted from training", drifted(model)],
    ["finds fewer rows than in training", fallenLookups(model)],
    ["reads what is deprecated", listed(model.deprecated)],
  ];
  warnings.forEach(([title, detail]) => detail && add("warn", title, detail));
  if (model.dropped) add("warn", `lost ${count(model.dropped, "row")} of its prediction log`);
  return found;
}

function tableProblems(name, known) {
  const { now, tables } = known.status;
  const { found, add, fault } = problemsOf("table", name, known);
  if (fault) add("warn", "has a broken definition", fault);
  const table = named(tables, name);
  if (!table) return found;

  const { tone, word } = freshness(table, now);
  if (table.is_published === false) {
    add(tone, "is not published", "Run `skewless publish`.");
  } else if (tone === "bad" || tone === "warn") {
    const detail = `Its newest row is ${age(now - table.newest, true)} old, and rows last ${duration(table.ttl)}.`;
    add(tone, tone === "bad" ? "has expired" : `is ${word}`, detail);
  }
  if (failing(table.push_failures)) add(...failed(table.push_failures, ["push", "pushes"], now));
  for (const { check, blocks, found: what } of failedChecks(table)) {
    const title = `fails its check \`${check}\`${blocks ? ", which blocks `publish`" : ""}`;
    add(blocks ? "bad" : "warn", title, what);
  }
  return found;
}

/** Those that touch every model and table. */
function serverProblems({ status, catalogue }) {
  const { refusal, needs_restart: sections } = status.definitions;
  const all = [
    ["bad", "The online store is down", status.store_error],
    ["bad", "The history can't be read", status.history_error],
    ["bad", "The definitions have a broken edit, so the old ones stay in force", refusal],
    ["warn", "Some changed settings need a restart", listed(sections)],
    ["warn", "The project's transforms can't be read", catalogue?.faults.transforms],
    ["warn", "The fitted bundles can't be listed", catalogue?.faults.bundles],
    ["warn", "Other servers' callers can't be read", catalogue?.faults.callers],
  ];
  return all
    .filter(([, , detail]) => detail)
    .map(([tone, title, detail]) => ({ tone, title, detail }));
}

/** Of the server, and of these models and tables. The worst come first. */
const problems = (known, models, tables) =>
  [
    ...serverProblems(known),
    ...[...new Set(models)].flatMap((name) => modelProblems(name, known)),
    ...[...new Set(tables)].flatMap((name) => tableProblems(name, known)),
  ].sort((a, b) => (b.tone === "bad") - (a.tone === "bad"));

export function allProblems(known) {
  const { status, catalogue } = known;
  const names = (kind) => [...status[kind], ...(catalogue?.[kind] ?? [])].map((each) => each.name);
  return problems(known, [...Object.keys(status.unready), ...names("models")], names("tables"));
}

export const problemsOfTable = (known, name) => problems(known, [], [name]);

/** With those of the tables that it reads. */
export const problemsOfModel = (known, name) =>
  problems(known, [name], Object.values(named(known.status.models, name)?.tables ?? {}));
