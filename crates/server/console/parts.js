// The pieces that views share. A tone is "good", "warn", "bad", "accent" or "".

import { html, svg } from "./dom.js";
import { NONE, ago, compact, instant, whole } from "./format.js";
import { to } from "./routes.js";

export const badge = (tone, text) => html(`span.badge.${tone}`, text);

export const code = (text) => html("code", text);

export const muted = (...text) => html("span.muted", text);

export const empty = (...text) => html("p.empty", text);

export const button = (href, text) => html("a.button", { href }, text);

export const nameLink = (view, name, text = name) => html("a.name", { href: to(view, name) }, text);

/** A count that is never long. */
export const amount = (number) => html("span", { title: whole(number) }, compact(number));

const alternate = (parts, even, odd) => parts.map((part, at) => (at % 2 ? odd : even)(part));

/** The server's messages put names between backticks, and may point into a definitions file. */
export const prose = (text) =>
  alternate(
    text.split(/\n((?: +(?:-->|\|).*\n?)+)/),
    (words) => alternate(words.split("`"), String, code),
    (place) => html("pre.place", place),
  );

export const notice = (tone, title, detail, href) =>
  html(
    `div.notice.${tone}`,
    { role: tone === "bad" && "alert" },
    html("strong", href ? html("a", { href }, prose(title)) : prose(title)),
    detail && html("span", prose(detail)),
  );

/** In one element, so that what follows keeps its state as they come and go. */
export const notices = (...all) => html("div.notices", all);

/** It links to its model or table, unless that is `here`. */
export const problemNotice = (here) => (problem) =>
  notice(problem.tone, problem.title, problem.detail, problem.href !== here && problem.href);

/** Gives the first items to `draw`, with the rest a click away. */
export function folded(items, most, draw, noun = "") {
  const rest = items.slice(most);
  const summary = html("summary", `${whole(rest.length)} more ${noun}`.trim());
  return [draw(items.slice(0, most)), rest.length > 0 && html("details", summary, draw(rest))];
}

/** A file's text, a click away. */
export const source = (title, text) =>
  html("details", html("summary", title), html("pre.place", text.trimEnd()));

export const heading = (kind, title, description, ...actions) =>
  html(
    "header.heading",
    html(
      "div",
      kind && html("p.eyebrow", kind),
      html("h1", title),
      description && html("p.muted", description),
    ),
    html("div.actions", actions),
  );

export const card = (title, aside, ...body) =>
  html(
    "section.card",
    { "aria-label": title },
    html("header", html("h2", title), aside && muted(aside)),
    body,
  );

/** Each is `[label, value, note]`. */
export const figures = (...all) =>
  html(
    "dl.figures",
    all
      .filter(Boolean)
      .map(([label, value, note]) =>
        html("div", html("dt", label), html("dd", value), note && html("dd.note", note)),
      ),
  );

/** Each is `[label, value]`, and is left out if it has no value. */
export const facts = (...all) =>
  html(
    "dl.facts",
    all
      .filter(([, value]) => value)
      .map(([label, value]) => [html("dt", label), html("dd", value)]),
  );

/** A title that starts with `#` heads a column of numbers. On a phone, each row of a "stacked" grid is a block. */
export function grid(titles, rows, kind = "") {
  const cell = (tag, at) => (titles[at].startsWith("#") ? `${tag}.number` : tag);
  const words = titles.map((title) => title.replace(/^#/, ""));
  const head = words.map((title, at) => html(cell("th", at), title));
  const body = rows.map((row) =>
    html(
      "tr",
      row.map((value, at) => html(cell("td", at), { "data-title": words[at] }, value)),
    ),
  );
  const table = html(`table.${kind}`, html("thead", html("tr", head)), html("tbody", body));
  return html("div.scroll", table);
}

/** Each segment is `[tone, share]`. */
export function meter(...segments) {
  let start = 0;
  const draw = ([tone, share]) => {
    const x = `${start * 100}%`;
    start += share;
    return svg(`rect.${tone}`, { x, width: `${share * 100}%`, height: "100%" });
  };
  return svg("svg.meter", { "aria-hidden": "true" }, segments.map(draw));
}

export const when = (time, now) =>
  time === null ? muted(NONE) : html("time", { title: instant(time) }, ago(time, now));

export const labels = (about) => [
  about.deprecated !== null && badge("warn", "deprecated"),
  about.owner && html("span.tag", `owner: ${about.owner}`),
  about.tags.map((tag) => html("span.tag", tag)),
];

export const loading = () => html("div.view", empty("Loading…"));

export const notFound = (kind, name) =>
  html(
    "div.view",
    heading(null, "Not found", null, button(to("catalogue"), "Open the catalogue")),
    empty(`There is no ${kind} `, code(name), "."),
  );
