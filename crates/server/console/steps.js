// Shows a trace. Values keep every digit that the server sent.

import { html, svg } from "./dom.js";
import { spell } from "./exact.js";
import { badge, card, empty, figures, grid, muted, nameLink, notice } from "./parts.js";

const OUTCOME_TONES = { found: "good", missing: "warn", expired: "bad" };

export function traced({ bundle, request, steps, features, predictions }) {
  const outputs = Object.entries(predictions);
  const note = bundle && `bundle ${bundle.slice(0, 12)}`;
  const first = item("request", html("span.name", "request"), assignments(request));
  return [
    outputs.length
      ? html(
          "div.card.answer",
          { role: "status" },
          figures(...outputs.map(([name, x]) => [name, spell(x), note])),
        )
      : notice("", "No prediction", "The model is not fitted, so the trace ends at its features."),
    card("Steps", "in the order that they ran", html("ol.steps", first, steps.map(step))),
    featureCard(
      features,
      outputs.map(([name]) => name),
    ),
  ];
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

function featureCard(features, outputs) {
  if (!features.length) return card("Features", null, empty("It has none."));
  const explained = outputs.slice(0, features[0].contributions.length);
  const largest = Math.max(...features.flatMap((each) => each.contributions.map(Math.abs)));
  const row = ({ name, value: x, contributions }) => [
    html("span.name", name),
    value(x),
    ...contributions.map((amount) =>
      html("div.share", push(amount / (largest || 1)), value(amount)),
    ),
  ];
  const titles = explained.map((name) => (outputs.length > 1 ? `Towards ${name}` : "Contribution"));
  const aside = explained.length > 0 && "contributions are to the raw score (TreeSHAP)";
  return card("Features", aside, grid(["Feature", "Value", ...titles], features.map(row)));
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
