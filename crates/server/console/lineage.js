// The lineage graph: the whole project, or what feeds and reads one thing.

import { html, onChange, patch, svg } from "./dom.js";
import { clipped, count } from "./format.js";
import { finder } from "./finder.js";
import { Graph } from "./graph.js";
import { HEADING, LETTER, NOTE_LETTER, PADDING, ROW, layOut, rowLabel } from "./layout.js";
import {
  button,
  card,
  empty,
  facts,
  heading,
  loading,
  notFound,
  notice,
  notices,
} from "./parts.js";
import { to } from "./routes.js";

// Below this, text is too small to read, and the graph scrolls instead.
const SMALLEST_SCALE = 0.72;

export function lineage(id) {
  let shown, graph, focus;
  const [canvas, unfolded, find] = [html("div.card.canvas"), new Set(), finder()];
  const [title, actions, details] = [html("div"), html("div.actions"), html("div")];
  const gaps = notices();
  const top = html("header.heading", title, html("div.actions", find.element, actions));
  const page = html("div.view.wide", top, gaps, canvas, details);
  const draw = () => {
    const place = [...canvas.querySelectorAll("a")].indexOf(document.activeElement);
    const picture = focus ? graph.around(focus, unfolded) : graph.overview(unfolded);
    canvas.replaceChildren(drawing(picture, focus, unfold));
    canvas.querySelectorAll("a")[place]?.focus({ preventScroll: true });
  };
  const unfold = (key) => {
    unfolded.add(key);
    draw();
  };
  const redraw = onChange(() => {
    if (!canvas.firstChild) requestAnimationFrame(() => reveal(canvas));
    draw();
    find.offer([...graph.nodes.values()]);
  });
  let element;
  const renew = (catalogue) => {
    graph = new Graph(catalogue.lineage);
    focus = graph.nodes.get(id);
    if (id && !focus) return notFound("lineage for", id);
    if (!graph.nodes.size) {
      return html("div.view", heading(null, "Lineage"), empty("Nothing is defined yet."));
    }
    const [words, buttons] = (focus ? focusHeading(graph, focus) : wholeHeading()).children;
    patch(title, words);
    patch(actions, buttons);
    patch(gaps, notices(missing(graph, catalogue.faults)));
    patch(details, html("div", focus && neighbours(graph, focus, catalogue)));
    redraw([catalogue.lineage.nodes, catalogue.lineage.edges]);
    return page;
  };
  return ({ catalogue }) => {
    if (!catalogue) return loading();
    if (catalogue !== shown) [shown, element] = [catalogue, renew(catalogue)];
    return element;
  };
}

const wholeHeading = () =>
  heading(
    null,
    "Lineage",
    "Values flow from left to right. Choose anything to see what feeds and reads it.",
  );

/** Whatever is in focus, a broken definition may read it. */
const missing = (graph, faults) =>
  Object.keys(faults)
    .flatMap((id) => graph.nodes.get(id) ?? [])
    .map(({ kind, name }) =>
      notice(
        "warn",
        `\`${name}\` has a broken definition`,
        "What it reads may be missing here.",
        to(`${kind}s`, name),
      ),
    );

function reveal(canvas) {
  const [frame, chosen] = [canvas, canvas.querySelector(".chosen")].map((each) =>
    each?.getBoundingClientRect(),
  );
  if (chosen && chosen.right > frame.right) canvas.scrollLeft = chosen.right - frame.right + 40;
}

function focusHeading(graph, focus) {
  const { kind, name } = focus.whole;
  return heading(
    `Lineage of a ${focus.kind.replace("_", " ")}`,
    focus.name,
    extent(graph, focus),
    (kind === "table" || kind === "model") && button(to(`${kind}s`, name), `Open ${kind}`),
    button(to("lineage"), "Show all"),
  );
}

function extent(graph, focus) {
  const tally = (direction, kinds) => {
    const wholes = [...new Set([...graph.reach(focus, direction)].map((node) => node.whole))];
    const counts = kinds.flatMap((kind) => {
      const { length } = wholes.filter((node) => node.kind === kind && node !== focus);
      return length ? [count(length, kind)] : [];
    });
    return new Intl.ListFormat("en-GB").format(counts);
  };
  const before = tally("inputs", ["source", "file", "table", "transform"]);
  const after = tally("outputs", ["model", "caller"]);
  return [before && `It draws on ${before}. `, after && `It reaches ${after}.`].join("");
}

function drawing(picture, focus, unfold) {
  const { width, height, paths } = layOut(picture);
  const lines = paths.map((d) => svg("path.link", { d }));
  const light = (key) =>
    picture.links.forEach((link, at) => {
      const isLit = link.some((port) => port.key === key || port.card.key === key);
      lines[at].classList.toggle("lit", isLit);
    });
  const lighting = (key) => {
    const [on, off] = [() => light(key), () => light(null)];
    return { onpointerenter: on, onfocusin: on, onpointerleave: off, onfocusout: off };
  };
  const cards = picture.cards
    .toSorted((a, b) => a.x - b.x || a.y - b.y)
    .map((each) => drawCard(each, { focus, unfold, lighting }));
  const image = svg(
    "svg.graph",
    { viewBox: `0 0 ${width} ${height}`, "aria-label": "Lineage graph" },
    lines,
    cards,
  );
  // The policy forbids a style attribute, but not this.
  image.style.width = `clamp(${width * SMALLEST_SCALE}px, 100%, ${width * 1.1}px)`;
  return image;
}

function drawCard(card, { focus, unfold, lighting }) {
  const { x, y, width, height } = card;
  const letters = (size) => Math.floor((width - 2 * PADDING) / size);
  const target = (id, name, key, ...body) =>
    svg(
      `${id ? "a" : "g"}${id && id === focus?.id ? ".chosen" : ""}`,
      id && { href: to("lineage", id), "aria-label": name },
      lighting(key),
      svg("title", name),
      body,
    );
  const row = (each, at) => {
    const top = HEADING + 3 + at * ROW;
    const body = [
      svg("rect.spot", { x: 3, y: top, width: width - 6, height: ROW, rx: 4 }),
      svg("text", { x: PADDING, y: top + 14 }, clipped(rowLabel(card, each), letters(LETTER))),
    ];
    if (!each.hidden) return target(each.id, each.name, each.id, body);
    const onclick = (event) => {
      event.preventDefault();
      unfold(card.key);
    };
    return svg("a.more", { href: location.hash, onclick }, lighting(each.id), body);
  };
  return svg(
    `g.node.${card.kind}`,
    { transform: `translate(${x} ${y})` },
    svg("rect.frame", { width, height, rx: 8 }),
    card.rows.length > 0 && svg("line", { x2: width, y1: HEADING, y2: HEADING }),
    target(
      card.id,
      `${card.note} ${card.title}`,
      card.key,
      svg("rect.spot.head", { x: 3, y: 3, width: width - 6, height: HEADING - 6, rx: 5 }),
      svg("text.note", { x: PADDING, y: 16 }, clipped(card.note, letters(NOTE_LETTER))),
      svg("text.title", { x: PADDING, y: 31 }, clipped(card.title, letters(LETTER))),
    ),
    card.rows.map(row),
  );
}

/** The next step each way, in words. */
function neighbours(graph, focus, { models, tables, lineage: { usage } }) {
  const chip = (node) => html("a.chip", { href: to("lineage", node.id) }, node.name);
  const list = (nodes) => nodes.length > 0 && html("div.chips", nodes.map(chip));
  const owner = (entries) => entries.find((entry) => entry.name === focus.whole.name);
  const column = focus.kind === "column" ? owner(tables)?.details[focus.label] : null;
  const derived = focus.kind === "value" ? Object.entries(owner(models)?.derive ?? {}) : [];
  const formula = column?.formula ?? new Map(derived).get(focus.label);
  const calls = Object.entries(usage[focus.id] ?? {}).map(([model, seen]) =>
    html("p", `${model.replace("model:", "")}: ${seen}`),
  );
  const rows = [
    ["About", column?.description],
    ["Deprecated", column?.deprecated],
    ["Computed as", formula && html("code", formula)],
    ["Fed directly by", list(graph.next(focus, "inputs"))],
    ["Read directly by", list(graph.next(focus, "outputs"))],
    ["Seen", calls.length > 0 && calls],
  ];
  return rows.some(([, value]) => value) && card("Details", null, facts(...rows));
}
