// Numbers and times, for reading at a glance. A trace shows exact digits instead.

export const NONE = "–";

export const whole = (number) => number.toLocaleString("en-US");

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

const UNITS = [
  ["year", 365 * 86400],
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
  ["second", 1],
];

/** In the largest unit that it fills twice, so that 36 hours is not "1 day". */
export function duration(seconds) {
  const fits = ([, size]) => seconds >= 2 * size || seconds === size;
  const [unit, size] = UNITS.find(fits) ?? UNITS.at(-1);
  return count(Math.floor(seconds / size), unit);
}

export const ago = (time, now) =>
  time > now + 1 ? `in ${duration(time - now)}` : `${duration(Math.max(0, now - time))} ago`;

export const instant = (time) => new Date(time * 1000).toISOString().replace(/\.\d+/, "");

export const clipped = (text, most) =>
  [...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text;
