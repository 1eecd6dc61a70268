// Chooses what of the lineage to draw, and gathers it into cards with links between them.
//
// A card is `{ key, id, kind, title, note, rows }`, where `id` is the node that its heading stands
// for. A link runs between two ports, each `{ card, row }`, with no row for the card's heading.

const MOST_ROWS = { overview: 4, focused: 12, crowded: 2 };
const CROWD = 120;

export class Graph {
  constructor({ nodes, edges }) {
    const entry = ([id, node]) => [id, { ...node, id, inputs: [], outputs: [], parts: [] }];
    this.nodes = new Map(Object.entries(nodes).map(entry));
    for (const node of this.nodes.values()) {
      node.whole = this.nodes.get(node.parent) ?? node;
      node.label = node.parent ? node.name.slice(node.whole.name.length + 1) : node.name;
      if (node.parent) node.whole.parts.push(node);
    }
    this.edges = edges.map((ends) => ends.map((id) => this.nodes.get(id)));
    for (const [from, to] of this.edges) {
      from.outputs.push(to);
      to.inputs.push(from);
    }
  }

  /** All that feeds a node, for "inputs", or that reads it, for "outputs". It includes the node. */
  reach(node, direction) {
    const found = new Set([node, ...node.parts]);
    for (const each of found) each[direction].forEach((next) => found.add(next));
    return found;
  }

  /** One step of that. A table or a file goes with its columns, which neither feed nor read it. */
  next(node, direction) {
    const own = new Set(node.kind === "model" ? [node] : [node, ...node.parts]);
    const all = new Set([...own].flatMap((each) => each[direction]));
    return [...all].filter((each) => !own.has(each));
  }

  /** A card for each source, table, transform, model and caller. */
  overview(unfolded) {
    const wholes = [...this.nodes.values()].filter((node) => !node.parent);
    const rowsOf = (node) => (node.kind === "model" ? node.inputs : node.parts);
    const cards = new Map(wholes.map((node) => [node, { ...wholeCard(node), rows: rowsOf(node) }]));
    const links = this.edges
      .filter(([from, to]) => from.whole !== to.whole)
      .map((ends) => ends.map((node) => ({ card: cards.get(node.whole) })));
    return fold([...cards.values()], links, MOST_ROWS.overview, unfolded);
  }

  /** What feeds and reads one node, column by column. */
  around(focus, unfolded) {
    const sides = [this.reach(focus, "inputs"), this.reach(focus, "outputs")];
    const [cards, ports, depths] = [new Map(), new Map(), new Map()];
    for (const node of new Set([...sides[0], ...sides[1]])) {
      const fresh = node.kind === "value" ? valueCard(node, depths) : wholeCard(node.whole);
      if (!cards.has(fresh.key)) cards.set(fresh.key, fresh);
      const card = cards.get(fresh.key);
      if (node.parent) card.rows.push(node);
      ports.set(node, { card, row: node.parent ? node : undefined });
    }
    const links = this.edges
      .filter((ends) => sides.some((side) => ends.every((node) => side.has(node))))
      .flatMap(([from, to]) => {
        const [start, end] = [ports.get(from), ports.get(to)];
        if (start.card === end.card) return start.row && end.row ? [[start, end]] : [];
        // A source or a key feeds every row of a card alike, so one line says it.
        const feedsAll = !start.row || (end.card.kind === "lookup" && from.kind === "value");
        return [[start, feedsAll && from.kind !== "transform" ? { card: end.card } : end]];
      });
    const pair = ([start, end]) => `${start.card.key}\n${end.card.key}`;
    const byRow = new Set(links.filter(([start]) => start.row).map(pair));
    const needed = links.filter((link) => link[0].row || !byRow.has(pair(link)));
    const most = ports.size > CROWD ? MOST_ROWS.crowded : MOST_ROWS.focused;
    return fold([...cards.values()], needed, most, unfolded);
  }
}

const wholeCard = ({ id, kind, name }) => ({
  key: id,
  id,
  kind,
  title: name,
  note: kind,
  rows: [],
});

/** A model's values are drawn as its request, its lookups, and its derived values by depth. */
function valueCard(node, depths) {
  const model = node.whole;
  const card = (kind, title, part) => {
    const key = `${model.id} ${kind} ${part}`;
    return {
      key,
      kind,
      title,
      note: kind === "lookup" ? `${model.name} · lookup` : model.name,
      rows: [],
    };
  };
  if (node.inputs.some((input) => input.kind === "table")) {
    const [alias] = node.label.split(".");
    return card("lookup", alias, alias);
  }
  if (!node.inputs.length) return card("request", "request", "");
  return card("derived", "derived", depthOf(node, depths));
}

function depthOf(node, depths) {
  if (!depths.has(node)) {
    depths.set(node, 0);
    const before = node.inputs.filter((input) => input.kind === "value");
    depths.set(node, 1 + Math.max(0, ...before.map((input) => depthOf(input, depths))));
  }
  return depths.get(node);
}

/** Puts a long card's last rows behind one that counts them, and leaves each link once. */
function fold(cards, links, most, unfolded) {
  for (const card of cards) {
    if (card.rows.length <= most + 1 || unfolded.has(card.key)) continue;
    const hidden = card.rows.length - most;
    card.rows = [...card.rows.slice(0, most), { id: `${card.key} more`, hidden }];
  }
  const shown = ({ card, row }) => {
    const visible = !row || card.rows.includes(row) ? row : card.rows.at(-1);
    return { card, row: visible, key: visible?.id ?? card.key };
  };
  const distinct = new Map(
    links
      .map((link) => link.map(shown))
      .filter(([start, end]) => start.key !== end.key)
      .map((link) => [`${link[0].key}\n${link[1].key}`, link]),
  );
  return { cards, links: [...distinct.values()] };
}
