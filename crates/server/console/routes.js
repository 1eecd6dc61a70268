// Addresses: `#/VIEW/NAME`.

export const to = (view, name) => (name ? `#/${view}/${encodeURIComponent(name)}` : `#/${view}`);

export function current() {
  const [, view = "", ...rest] = location.hash.split("/");
  try {
    return { view, name: decodeURIComponent(rest.join("/")) };
  } catch {
    return { view, name: rest.join("/") };
  }
}
