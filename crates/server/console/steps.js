// Shows a trace. Values keep every digit that the server sent.

import { html, svg } from "./dom.js";
import { spell } from "./exact.js";
import { sum } from "./format.js";
import { badge, card, empty, figures, folded, grid, muted, nameLink, notice } from "./parts.js";

const OUTCOME_TONES = { found: "good", missing: "warn", expired: "bad" };
const MOST_CLASSES = 4;

export function traced({
  bundle,
  rows,
  request,
  steps,
  features,
  base_values: bases,
  predictions,
}) {
  const likeliestFirst = Object.entries(predictions)
    .map(([name, x], at) => ({ name, x, at }))
    .sort((a, b) => b.x - a.x);
  const note = bundle && `bundle ${bundle.slice(0, 12)}`;
  const answers = (some) => figures(...some.map(({ name, x }) => [name, spell(x), note]));
  const first = item("request", html("span.name", "request"), assignments(request));
  return html(
    "div.view",
    rows > 1 && notice("", `This is the first of the body's ${spell(rows)} rows`),
    likeliestFirst.length
      ? html("div.card.answer", { role: "status" }, folded(likeliestFirst, MOST_CLASSES, answers))
      : notice("", "No prediction", "The model is not fitted, so the trace ends at its features."),
    card("Steps", "in the order that they ran", html("ol.steps", first, steps.map(step))),
    featureCard(features, bases, bases.length ? likeliestFirst : []),
  );
}

const value = (x) => html(x === null ? "code.value.null" : "code.value", spell(x));

const listed = (parts) => parts.map((part, at) => [at > 0 && ", ", part]);

const assignments = (values) =>
  html(
    "dl.values",
    Object.entries(values).map(([name, x]) => [html("dt", name), html("dd", value(x))]),
  );

const item = (kind, title, ...body) =>
  html(`li.${kind}`, html("div.chips", title), html("div", body));

const step = (each) => ("lookup" in each ? lookup(each) : derivation(each));

function lookup({ lookup: alias, table, keys, outcome, values }) {
  const on = Object.entries(keys).map(([name, x]) => `${name} = ${spell(x)}`);
  return item(
    "lookup",
    [html("span.name", alias), badge(OUTCOME_TONES[outcome], outcome)],
    html("p.call", nameLink("tables", table), on.length > 0 && ` where ${on.join(", ")}`),
    assignments(values),
  );
}

function derivation({ derive, operation, arguments: inputs, value: output }) {
  const spelt = inputs.map(spell);
  const isInfix = inputs.length === 2 && /^(\W+|and|or)$/.test(operation);
  const call = isInfix ? spelt.join(` ${operation} `) : [operation, "(", listed(spelt), ")"];
  const title = html("span.name", derive);
  return item("derive", title, html("p.call", call), html("p", muted("= "), value(output)));
}

/** It explains one of the `outputs` at a time. */
function featureCard(features, bases, outputs) {
  if (!features.length) return card("Features", null, empty("It has none."));
  const named = ({ name, value: x }) => [html("span.name", name), value(x)];
  if (!outputs.length)
    return card("Features", null, grid(["Feature", "Value"], features.map(named)));

  const explained = ({ at }) => {
    const amounts = features.map((each) => each.contributions[at]);
    const largest = Math.max(...amounts.map(Math.abs)) || 1;
    const row = (each, index) => [
      ...named(each),
      html("div.share", push(amounts[index] / largest), value(amounts[index])),
    ];
    const total = (name, x) => [html("strong", name), null, html("div.share.total", value(x))];
    const rows = [
      total("Base value", bases[at]),
      ...features.map(row),
      total("Raw score", sum([bases[at], ...amounts].map(Number))),
    ];
    return grid(["Feature", "Value", "Contribution"], rows, "stacked");
  };
  const body = html("div", explained(outputs[0]));
  const onchange = ({ target }) => body.replaceChildren(explained(outputs[target.selectedIndex]));
  const options = outputs.map(({ name }) => html("option", name));
  return card(
    "Features",
    "the base value and the contributions (TreeSHAP) add up to the raw score",
    outputs.length > 1 && html("label.toolbar", "Towards", html("select", { onchange }, options)),
    body,
  );
}

/** A bar to the left or right of the middle, for a share from -1 to 1. */
const push = (share) =>
  svg(
    "svg.meter.push",
    { "aria-hidden": "true" },
    svg(share < 0 ? "rect.warn" : "rect.accent", {
      x: `${50 + Math.min(share, 0) * 50}%`,
      width: `${Math.abs(share) * 50}%`,
      height: "100%",
    }),
  );
