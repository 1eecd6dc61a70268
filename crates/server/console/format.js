// Numbers and times, for reading at a glance. A trace shows exact digits instead.

export const NONE = "–";

export const whole = (number) => number.toLocaleString("en-US");

const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 3,
});

export const compact = (number) => (number < 1e6 ? whole(number) : COMPACT.format(number));

export const count = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const rounded = (number, digits = 4) =>
  number === null ? NONE : String(Number(number.toPrecision(digits)));

/** Only nothing is 0%, and only everything is 100%. */
export function percent(share) {
  if (share === 0 || share === 1) return `${share * 100}%`;
  if (share < 0.0005) return "<0.1%";
  return share >= 0.9995 ? ">99.9%" : `${(share * 100).toFixed(1)}%`;
}

export function latency(seconds) {
  if (seconds === null) return NONE;
  if (seconds < 1e-3) return `${rounded(seconds * 1e6, 2)} µs`;
  return seconds < 1 ? `${rounded(seconds * 1e3, 2)} ms` : `${rounded(seconds, 2)} s`;
}

const SECOND = ["second", 1];
const UNITS = [["year", 365 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60], SECOND];

/** Exact: in the largest unit that divides it, so that 60 hours is not "2 days". */
export function duration(seconds) {
  const [unit, size] = UNITS.find(([, size]) => seconds >= size && seconds % size === 0) ?? SECOND;
  return count(seconds / size, unit);
}

/** Rounded down, to the largest unit that it fills twice. With `isFine`, the next unit follows. */
export function age(seconds, isFine = false) {
  const at = UNITS.findIndex(([, size]) => seconds >= 2 * size);
  const [[unit, size], next] = at < 0 ? [SECOND] : UNITS.slice(at);
  const rest = isFine && next ? Math.floor((seconds % size) / next[1]) : 0;
  return count(Math.floor(seconds / size), unit) + (rest ? ` ${count(rest, next[0])}` : "");
}

export const ago = (time, now) =>
  time > now + 1 ? `in ${age(time - now)}` : `${age(Math.max(0, now - time))} ago`;

export const instant = (time) => new Date(time * 1000).toISOString().replace(/\.\d+/, "");

export const clipped = (text, most) =>
  [...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text;
