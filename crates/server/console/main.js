// Shows the page that the address names, and whether it is live.
//
// A view takes the address's name, and gives a page. A page is called with what is known whenever
// that may have changed, and gives its element: the same one for as long as it can.

import * as api from "./api.js";
import { catalogue } from "./catalogue.js";
import { html, patch, patched } from "./dom.js";
import { Feed } from "./feed.js";
import { lineage } from "./lineage.js";
import { model } from "./model.js";
import { overview } from "./overview.js";
import { notFound, notice } from "./parts.js";
import * as routes from "./routes.js";
import { signIn } from "./sign-in.js";
import { table } from "./table.js";
import { trace } from "./trace.js";
import { arrive, restoreScroll } from "./visits.js";

/** For a view with no listener and no input, which can simply be drawn again. */
const plain = (draw) => (name) => patched((known) => draw(known, name));

const VIEWS = new Map([
  ["", { open: plain(overview), tab: "" }],
  ["models", { open: plain(model), tab: "" }],
  ["tables", { open: plain(table), tab: "catalogue" }],
  ["catalogue", { open: catalogue, tab: "catalogue" }],
  ["lineage", { open: lineage, tab: "lineage" }],
  ["trace", { open: trace, tab: "trace" }],
]);
const UNKNOWN = { open: plain(() => notFound("page", location.hash)) };

const [main, pulse, outage, forget] = ["main", "#pulse", "#outage", "#forget"].map((selector) =>
  document.querySelector(selector),
);
const feed = new Feed(update);
let visit;

function navigate() {
  const route = routes.current();
  const view = VIEWS.get(route.view) ?? UNKNOWN;
  visit = arrive(() => view.open(route.name));
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${view.tab}` ? "page" : null;
  }
  draw();
  restoreScroll(visit);
}

function draw() {
  const { status, catalogue } = feed;
  if (!status.value) return;
  const { isStale } = feed;
  const element = visit.page({ status: status.value, catalogue: catalogue.value, isStale });
  if (element !== main.firstChild) main.replaceChildren(element);
  const title = main.querySelector("h1")?.textContent;
  document.title = title ? `${title} · Skewless` : "Skewless";
}

function update() {
  const { status, catalogue } = feed;
  if (status.failure?.needsToken) return status.isBusy || askForToken(status.failure);
  const advice = status.value ? "What is shown may be out of date. Trying again…" : "Trying again…";
  if (status.failure) {
    if (!status.value) main.replaceChildren();
    report("bad", "Offline", notice("bad", status.failure.message, advice));
  } else if (status.isLate) {
    report("bad", "Not answering", notice("bad", "The server doesn't answer.", advice));
  } else if (feed.isCatalogueStale) {
    const why = catalogue.failure?.message ?? "The server is slow to give it.";
    report("warn", "Partly live", notice("warn", "The catalogue may be out of date", why));
  } else {
    report("good", "Live");
  }
  draw();
}

function report(tone, word, ...notices) {
  pulse.className = `badge ${tone}`;
  if (pulse.textContent !== word) pulse.textContent = word;
  patch(outage, html("div", { id: "outage" }, notices));
  forget.hidden = api.token.get() === null;
}

function askForToken(failure) {
  const refusal = api.token.get() === null ? null : failure.message;
  api.token.forget();
  report("", "Locked");
  if (!refusal && main.querySelector(".sign-in")) return;
  const submit = (secret) => {
    api.token.set(secret);
    feed.poll();
  };
  main.replaceChildren(signIn(refusal, submit));
  main.querySelector("input").focus();
}

forget.addEventListener("click", () => {
  api.token.forget();
  location.reload();
});
// Unlike `hashchange`, this also comes between two entries with one address.
addEventListener("popstate", () => {
  main.focus({ preventScroll: true });
  navigate();
});
document.addEventListener("visibilitychange", () => document.hidden || feed.poll());
navigate();
feed.poll();
