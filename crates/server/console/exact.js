// JSON whose numbers keep their digits: a JavaScript number would round a 64-bit int.

export class Digits {
  constructor(text) {
    this.text = text;
  }

  valueOf() {
    return Number(this.text);
  }
}

const TOKEN = /"((?:[^"\\]|\\.)*)"(\s*:)?|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/g;

/** Each number and string value is first made a string that starts with its kind. */
export function parse(text) {
  const marked = text.replace(TOKEN, (token, string, isKey) => {
    if (isKey) return token;
    return string === undefined ? `"n${token}"` : `"s${string}"`;
  });
  return JSON.parse(marked, (_, value) => {
    if (typeof value !== "string") return value;
    return value[0] === "n" ? new Digits(value.slice(1)) : value.slice(1);
  });
}

/** A scalar or a list, as JSON. */
export function spell(value) {
  if (value instanceof Digits) return value.text;
  return Array.isArray(value) ? `[${value.map(spell).join(", ")}]` : JSON.stringify(value);
}
