// Builds elements. A string is always a text node, so nothing from a project can become markup.

function build(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const part of parts.flat(Infinity)) {
    if (isNothing(part)) continue;
    if (part instanceof Node || typeof part !== "object") element.append(part);
    else for (const [name, value] of Object.entries(part)) set(element, name, value);
  }
  return element;
}

const isNothing = (value) => value === null || value === undefined || value === false;

function set(element, name, value) {
  if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
  else if (!isNothing(value)) element.setAttribute(name, value === true ? "" : value);
}

/** `html("a.button", { href }, "Open")`: a tag with classes, then attributes and children. */
export function html(selector, ...parts) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  return build(document.createElement(tag), classes, parts);
}

export function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".").filter(Boolean);
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

/** Makes `shown` look like `fresh` in place, which keeps the focus, selection and open details. */
export function patch(shown, fresh) {
  if (shown.nodeName !== fresh.nodeName) return shown.replaceWith(fresh);
  if (shown.isEqualNode(fresh)) return;
  if (shown instanceof Text) return void (shown.data = fresh.data);
  for (const name of shown.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) shown.setAttribute(name, value);
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  after.forEach((child, at) => (before[at] ? patch(before[at], child) : shown.append(child)));
  before.slice(after.length).forEach((child) => child.remove());
}

/** Gives a function that draws one element, and patches it at each later call. */
export function patched(draw) {
  let shown;
  return (...given) => {
    const fresh = draw(...given);
    if (shown?.nodeName === fresh.nodeName) patch(shown, fresh);
    else shown = fresh;
    return shown;
  };
}

/** Gives a function that calls `act` only if what it is given has changed, as JSON. */
export function onChange(act) {
  let last;
  return (value) => {
    const text = JSON.stringify(value);
    if (text !== last) act(value);
    last = text;
  };
}
