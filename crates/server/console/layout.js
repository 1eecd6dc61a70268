// Places cards in layers from left to right, and routes links between them.

import { sum } from "./format.js";

export const HEADING = 40;
export const ROW = 20;
export const LETTER = 7.25;
export const NOTE_LETTER = 5.5;
export const PADDING = 11;
const [LAYER_GAP, CARD_GAP, LANE_GAP, MARGIN] = [42, 14, 6, 22];
const [NARROWEST, WIDEST] = [96, 220];
const [USUAL_WIDTH, MOST_EXTRA_GAP, LEAST_GRANTED] = [1240, 280, 0.2];
const SWEEPS = 6;

/** A lookup's card is headed by its alias, so its rows leave that out. */
export function rowLabel(card, row) {
  if (row.hidden) return `${row.hidden} more…`;
  return card.kind === "lookup" ? row.label.slice(card.title.length + 1) : row.label;
}

/** Gives each card `x`, `y`, `width` and `height`, and returns the size and each link's path. */
export function layOut({ cards, links }) {
  const across = links.filter(([start, end]) => start.card !== end.card);
  cards.forEach(measure);
  assignLayers(cards, across);
  const { lanes, chains } = addLanes(across);
  const boxes = [...cards, ...lanes];
  const layers = [];
  for (const box of boxes) (layers[box.layer] ??= []).push(box);

  boxes.forEach((box) => Object.assign(box, { y: 0, before: [], after: [] }));
  arrange(layers.filter(Boolean), [...chains.values()]);
  const top = Math.min(...boxes.map((box) => box.y));
  boxes.forEach((box) => (box.y += MARGIN - top));
  return {
    width: spread(layers.filter(Boolean)),
    height: Math.max(...boxes.map((box) => box.y + box.height)) + MARGIN,
    paths: links.map((link) => (chains.has(link) ? curve(chains.get(link)) : loop(link))),
  };
}

function measure(card) {
  const labels = [card.title, ...card.rows.map((row) => rowLabel(card, row))];
  const text = Math.max(
    card.note.length * NOTE_LETTER,
    ...labels.map((label) => label.length * LETTER),
  );
  card.width = Math.min(WIDEST, Math.max(NARROWEST, Math.ceil(text) + 2 * PADDING));
  card.height = HEADING + (card.rows.length && card.rows.length * ROW + 6);
}

function assignLayers(cards, links) {
  const sets = () => new Map(cards.map((card) => [card, new Set()]));
  const [inputs, outputs] = [sets(), sets()];
  for (const [start, end] of links) {
    inputs.get(end.card).add(start.card);
    outputs.get(start.card).add(end.card);
  }
  const layerOf = (card) => {
    if (card.layer === undefined) {
      card.layer = 0; // A bundle and a newer definition can together make a cycle.
      card.layer = Math.max(-1, ...[...inputs.get(card)].map(layerOf)) + 1;
    }
    return card.layer;
  };
  cards.forEach(layerOf);
  // What feeds a model moves up to its first reader, which shortens the links.
  for (const card of cards.toSorted((a, b) => b.layer - a.layer)) {
    const next = [...outputs.get(card)].map((reader) => reader.layer);
    const stays = ["lookup", "derived", "model"].includes(card.kind);
    if (next.length && !stays) card.layer = Math.max(card.layer, Math.min(...next) - 1);
  }
}

/** A link that skips a layer takes a lane through it, so that it passes behind no card. */
function addLanes(links) {
  const lanes = new Map();
  const chain = ([start, end]) => {
    const ports = [start];
    const shared = end.card.kind === "model" ? `to ${end.key}` : `from ${start.key}`;
    for (let layer = start.card.layer + 1; layer < end.card.layer; layer++) {
      const key = `${layer} ${shared}`;
      if (!lanes.has(key)) lanes.set(key, { layer, width: 0, height: 0 });
      ports.push({ card: lanes.get(key) });
    }
    return [...ports, end];
  };
  const chains = new Map(links.map((link) => [link, chain(link)]));
  return { lanes: [...lanes.values()], chains };
}

function offset({ card, row }) {
  if (row) return HEADING + 3 + (card.rows.indexOf(row) + 0.5) * ROW;
  return Math.min(card.height, HEADING) / 2;
}

const level = (port) => port.card.y + offset(port);

/** Sweeps to and fro, moving each box towards the mean level of what it is linked to. */
function arrange(layers, chains) {
  for (const chain of chains) {
    chain.slice(1).forEach((end, at) => {
      end.card.before.push([end, chain[at]]);
      chain[at].card.after.push([chain[at], end]);
    });
  }
  const settle = (layer, neighbours) => {
    for (const box of layer) {
      const wishes = neighbours(box).map(([own, other]) => level(other) - offset(own));
      if (wishes.length) box.y = sum(wishes) / wishes.length;
    }
    layer.sort((a, b) => a.y + a.height / 2 - (b.y + b.height / 2));
    separate(layer);
  };
  layers.forEach(separate);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    layers.toReversed().forEach((layer) => settle(layer, (box) => box.after));
    layers.forEach((layer) => settle(layer, (box) => box.before));
  }
  layers.toReversed().forEach((layer) => settle(layer, (box) => [...box.before, ...box.after]));
  // Sources follow their tables, since each has little else to stay near.
  for (const layer of layers.toReversed()) {
    settle(layer, (box) => (box.before.length ? [] : box.after));
  }
}

/** Sets each layer's `x`, and returns the width. Steep links get the room that is spare. */
function spread(layers) {
  const widths = layers.map((layer) => Math.max(...layer.map((box) => box.width)));
  const wishes = layers.map((layer) => {
    const rises = layer.flatMap((box) => box.after.map(([a, b]) => Math.abs(level(a) - level(b))));
    return Math.min(MOST_EXTRA_GAP, Math.max(0, ...rises) / 2);
  });
  const spare = USUAL_WIDTH - sum(widths) - layers.length * LAYER_GAP;
  const granted = Math.min(1, Math.max(LEAST_GRANTED, spare / (sum(wishes) || 1)));
  let x = MARGIN;
  layers.forEach((layer, at) => {
    layer.forEach((box) => Object.assign(box, { x, width: widths[at] }));
    x += widths[at] + LAYER_GAP + Math.round(wishes[at] * granted);
  });
  return x - LAYER_GAP + MARGIN;
}

/** Ends overlaps with the least movement: boxes that collide move as one run, about their mean. */
function separate(layer) {
  const runs = [];
  let stacked = 0;
  const places = layer.map((box, at) => {
    const place = stacked;
    stacked += box.height + (box.height || layer[at + 1]?.height ? CARD_GAP : LANE_GAP);
    let run = { size: 1, shift: box.y - place };
    while (runs.length && runs.at(-1).shift > run.shift) {
      const last = runs.pop();
      const size = last.size + run.size;
      run = { size, shift: (last.shift * last.size + run.shift * run.size) / size };
    }
    runs.push(run);
    return place;
  });
  runs
    .flatMap((run) => Array(run.size).fill(run.shift))
    .forEach((shift, at) => (layer[at].y = Math.round(places[at] + shift)));
}

function curve(chain) {
  const right = ({ card }) => card.x + card.width;
  const hops = chain.slice(1).map((end, at) => {
    const middle = (right(chain[at]) + end.card.x) / 2;
    const hop = `C${middle} ${level(chain[at])} ${middle} ${level(end)} ${end.card.x} ${level(end)}`;
    return end.card.height ? hop : `${hop}H${right(end)}`;
  });
  return `M${right(chain[0])} ${level(chain[0])}${hops.join("")}`;
}

/** From one column of a table to another. */
function loop([start, end]) {
  const { x } = start.card;
  return `M${x} ${level(start)}C${x - 20} ${level(start)} ${x - 20} ${level(end)} ${x} ${level(end)}`;
}
