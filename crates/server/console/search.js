// Search. `skewless list` does the same in `search.rs`, and a test compares the two.

/** In lower case, and without accents. */
export const fold = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase();

const textOf = (name, about) =>
  [name, about.description, about.owner, ...about.tags, about.deprecated !== null && "deprecated"]
    .filter(Boolean)
    .join(" ");

/** The entries in which every word stands. Models and tables get `parts`, each saying if it `isHit`. */
export function search({ models, tables, files, functions }, query) {
  const words = fold(query).split(/\s+/).filter(Boolean);
  // Only a word with a dot is sought in a path, or a table's name would find all its columns.
  const standsIn = (text, path) => (word) =>
    fold(text).includes(word) || (word.includes(".") && fold(path).includes(word));
  const hasAll = (text, path = "") => words.every(standsIn(text, path));
  const hasAny = (text, path) => words.some(standsIn(text, path));

  const model = (each) => {
    const values = [...new Set([...each.features, ...Object.keys(each.derive)])];
    const path = (name) => `${each.name}.${name}`;
    if (!hasAll(`${textOf(each.name, each)} ${values.map(path).join(" ")}`)) return [];
    const parts = values
      .map((name) => ({ name, isHit: hasAny(name, path(name)) }))
      .filter(({ name, isHit }) => isHit || each.features.includes(name));
    return [{ ...each, parts }];
  };
  const table = (each) => {
    const own = `${textOf(each.name, each)} ${each.from ?? ""}`;
    const parts = Object.entries(each.details).map(([name, column]) => {
      const [text, path] = [textOf(name, column), `${each.name}.${name}`];
      return { ...column, name, isHit: hasAny(text, path) && hasAll(`${own} ${text}`, path) };
    });
    return hasAll(own) || parts.some((part) => part.isHit) ? [{ ...each, parts }] : [];
  };
  return {
    models: models.flatMap(model),
    tables: tables.flatMap(table),
    files: files.filter((each) => hasAll(textOf(each.name, each))),
    functions: functions.filter((each) => hasAll(`${each.module} ${each.name} ${each.doc}`)),
  };
}
