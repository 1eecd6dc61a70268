// Plots each feature's and score's live shares against those of training.

import { html, svg } from "./dom.js";
import { clipped, count, percent } from "./format.js";
import { FEWEST_ROWS, PSI, driftVerdict, silence } from "./health.js";
import { badge, folded, grid, muted, notice, notices } from "./parts.js";

const [WIDTH, HEIGHT] = [340, 180];
const AREA = { left: 42, right: WIDTH - 2, top: 8, bottom: 120 };
const CEILINGS = [0.1, 0.12, 0.16, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1];
const MOST_LABELS = 24;
const MOST_PLOTS = 24;
const MOST_CLASSES = 3;
const LONGEST_LABEL = 14;

export function driftSection(model) {
  const { drift, bundle } = model;
  const rows = drift[0]?.rows ?? 0;
  const byName = new Map(bundle.features.map((each) => [each.name, each]));
  const importance = (series) => (series.is_score ? 0 : byName.get(series.name).importance);
  // By verdict rather than by index, so that plots don't change places at every poll.
  const ranked = drift.toSorted(
    (a, b) => driftVerdict(b).rank - driftVerdict(a).rank || importance(b) - importance(a),
  );
  const [scores, features] = [true, false].map((isScore) =>
    ranked.filter((each) => each.is_score === isScore),
  );
  // One score leads. The scores of many classes follow the features, which are what moves them.
  const [first, classes] = scores.length > 1 ? [features, scores] : [[...scores, ...features], []];
  const lastMoved = first.findLastIndex((each) => driftVerdict(each).rank > 0);
  const isTime = (series) => !series.is_score && byName.get(series.name).type === "timestamp";
  const plots = (some) =>
    html(
      "div.plots",
      some.map((series) => panel(series, isTime(series))),
    );
  return html(
    "section.view",
    { "aria-label": "Training against live" },
    html(
      "header.subheading",
      html("h2", "Training against live"),
      muted(
        html("span.key", "training"),
        html("span.key.accent", `live, ${count(rows, "recent row")}`),
      ),
    ),
    notices(
      rows === 0 && notice("", silence(model), "Live shares appear with the first prediction."),
      rows > 0 &&
        rows < FEWEST_ROWS &&
        notice(
          "",
          "Too few rows to measure drift",
          `PSI needs ${FEWEST_ROWS}, and there are ${rows}.`,
        ),
    ),
    folded(first, Math.max(MOST_PLOTS, lastMoved + 1), plots),
    classes.length > 0 && [
      html("h3", "The score of each class"),
      folded(classes, MOST_CLASSES, plots),
    ],
    html(
      "p.muted.small",
      "Bars are shares of all rows. A number's bins are cut at training's quantiles, so their widths differ and training looks flat. ",
      `A population stability index (PSI) over ${PSI.shifted} is a shift, and over ${PSI.drifted} is drift. `,
      "One that chance could explain is not shown.",
    ),
  );
}

function panel(series, isTime) {
  const { name, psi, rows, bins } = series;
  const { tone, word } = driftVerdict(series);
  const { shared, labels } = axis(bins, isTime);
  const notes = [
    shared,
    series.is_score && "the model's output",
    rows > 0 &&
      series.null_share + series.training_null_share > 0 &&
      `null ${percent(series.training_null_share)} → ${percent(series.null_share)}`,
    series.unseen_share > 0 && `unseen ${percent(series.unseen_share)}`,
  ].filter(Boolean);
  const shares = bins.map((bin) => [
    bin.label,
    percent(bin.training),
    rows ? percent(bin.live) : null,
  ]);
  return html(
    "figure.card.plot",
    { "aria-label": name },
    html(
      "figcaption",
      html("span.name", name),
      rows >= FEWEST_ROWS && badge(tone, psi === null ? word : `${word} · PSI ${psi.toFixed(2)}`),
    ),
    bars(series, labels),
    html(
      "details",
      html("summary", "Shares", html("span.notes", notes.join(" · "))),
      grid(["Bin", "#Training", "#Live"], shares),
    ),
  );
}

/** Times of day are too long for an axis, so the date or the year that they share is said once. */
function axis(bins, isTime) {
  const labels = bins.map((bin) => bin.label);
  for (const pattern of isTime ? [/\d{4}-\d\d-\d\d (?=\d)/, /\d{4}-(?=.*:)/] : []) {
    const parts = new Set(labels.flatMap((label) => label.match(pattern) ?? []));
    if (parts.size !== 1) continue;
    const shared = `${[...parts][0].slice(0, -1)}, UTC`;
    return { shared, labels: labels.map((label) => label.replace(pattern, "")) };
  }
  return { shared: isTime && "UTC", labels };
}

/** Both series share one axis, which starts at zero. */
function bars({ name, bins, rows }, labels) {
  const tallest = Math.max(...bins.flatMap((bin) => [bin.training, bin.live]));
  const ceiling = CEILINGS.find((share) => share >= tallest) ?? 1;
  const y = (share) => AREA.bottom - (share / ceiling) * (AREA.bottom - AREA.top);
  const step = (AREA.right - AREA.left) / bins.length;
  const width = Math.min(step * 0.39, 22);
  const stride = Math.ceil(bins.length / MOST_LABELS);

  const rule = (share) => [
    svg("line", { x1: AREA.left, x2: AREA.right, y1: y(share), y2: y(share) }),
    svg("text", { x: AREA.left - 5, y: y(share) + 3 }, `${Math.round(share * 100)}%`),
  ];
  const bar = (series, x, share) =>
    svg(`rect.${series}`, { x, width, y: y(share), height: AREA.bottom - y(share), rx: 1.5 });
  const pair = ({ label, training, live }, at) => {
    const middle = AREA.left + (at + 0.5) * step;
    const transform = `translate(${middle + 3} ${AREA.bottom + 10}) rotate(-45)`;
    return svg(
      "g.bin",
      svg(
        "title",
        `${label}: ${percent(training)} in training`,
        rows > 0 && `, ${percent(live)} live`,
      ),
      svg("rect.hover", {
        x: middle - step / 2,
        width: step,
        y: AREA.top,
        height: AREA.bottom - AREA.top,
      }),
      bar("training", middle - width - 0.4, training),
      bar("live", middle + 0.4, live),
      (bins.length - 1 - at) % stride === 0 &&
        svg("text", { transform }, clipped(labels[at], LONGEST_LABEL)),
    );
  };
  return svg(
    "svg.bars",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `Shares of ${name}, by bin` },
    [0, ceiling / 2, ceiling].map(rule),
    bins.map(pair),
  );
}
