// Polls the server, and shows the view that the address names.

import * as api from "./api.js";
import { catalogue } from "./catalogue.js";
import { html, patch } from "./dom.js";
import { lineage } from "./lineage.js";
import { model } from "./model.js";
import { overview } from "./overview.js";
import { notFound, notice } from "./parts.js";
import * as routes from "./routes.js";
import { signIn } from "./sign-in.js";
import { table } from "./table.js";
import { trace } from "./trace.js";

const POLL_MS = 3000;

// A live view is drawn again after each poll, so it holds no listener and no input.
const VIEWS = new Map([
  ["", { draw: overview, tab: "", isLive: true }],
  ["models", { draw: model, tab: "", isLive: true }],
  ["tables", { draw: table, tab: "catalogue", isLive: true }],
  ["catalogue", { draw: catalogue, tab: "catalogue" }],
  ["lineage", { draw: lineage, tab: "lineage" }],
  ["trace", { draw: trace, tab: "trace" }],
]);
const UNKNOWN = { draw: () => notFound("page", location.hash) };

const [main, pulse, outage, forget] = ["main", "#pulse", "#outage", "#forget"].map((selector) =>
  document.querySelector(selector),
);
let known = null;
let timer;
let latestPoll = 0;

function show({ isRefresh = false } = {}) {
  if (!known) return;
  const route = routes.current();
  const view = VIEWS.get(route.view) ?? UNKNOWN;
  if (isRefresh) return view.isLive && patch(main.firstChild, view.draw(known, route.name));
  main.replaceChildren(view.draw(known, route.name));
  document.title = `${main.querySelector("h1").textContent} · Skewless`;
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${view.tab}` ? "page" : null;
  }
}

function report(tone, word, ...notices) {
  pulse.className = `badge ${tone}`;
  if (pulse.textContent !== word) pulse.textContent = word;
  patch(outage, html("div", { id: "outage" }, notices));
  forget.hidden = api.token.get() === null;
}

/** The catalogue is costly, and changes only with the bundles and their callers. */
const edition = (status) =>
  JSON.stringify(status.models.map((each) => [each.bundle?.hash, Object.keys(each.callers)]));

async function load() {
  const status = await api.status();
  const isCurrent = known && edition(known.status) === edition(status);
  return { status, catalogue: isCurrent ? known.catalogue : await api.catalogue() };
}

async function poll() {
  clearTimeout(timer);
  const turn = ++latestPoll;
  const outcome = await load().catch((failure) => failure);
  if (turn !== latestPoll) return;
  if (outcome.needsToken) return askForToken(outcome);
  timer = setTimeout(() => document.hidden || poll(), POLL_MS);
  if (outcome instanceof Error) {
    const advice = known ? "What is shown may be out of date. Trying again…" : "Trying again…";
    if (!known) main.replaceChildren();
    return report("bad", "Offline", notice("bad", outcome.message, advice));
  }
  const isRefresh = known !== null;
  known = outcome;
  report("good", "Live");
  show({ isRefresh });
}

function askForToken(failure) {
  const refusal = api.token.get() === null ? null : failure.message;
  api.token.forget();
  known = null;
  report("", "Locked");
  if (!refusal && main.querySelector(".sign-in")) return;
  const submit = (secret) => {
    api.token.set(secret);
    poll();
  };
  main.replaceChildren(signIn(refusal, submit));
  main.querySelector("input").focus();
}

forget.addEventListener("click", () => {
  api.token.forget();
  location.reload();
});
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  show();
});
document.addEventListener("visibilitychange", () => document.hidden || poll());
poll();
