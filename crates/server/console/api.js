// The server's routes. Paths are relative, so that the console works under a proxy's prefix.

import * as exact from "./exact.js";

const TOKEN_KEY = "skewless-token";
const PATIENCE_MS = 30_000;

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (secret) => sessionStorage.setItem(TOKEN_KEY, secret),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

export class Failure extends Error {
  /** `field` is the one of the request that is wrong, if the server knows it. */
  constructor(status, message, field) {
    super(message);
    this.status = status;
    this.field = field;
  }

  /** A 403 is for a token that may only write, or else for the page's address. */
  get needsToken() {
    return this.status === 401 || (this.status === 403 && token.get() !== null);
  }
}

async function call(path, options = {}) {
  const headers = { ...options.headers };
  if (token.get() !== null) headers.Authorization = `Bearer ${token.get()}`;
  let response, text;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(path, { ...options, headers, signal, cache: "no-store" });
    text = await response.text();
  } catch {
    throw new Failure(0, "The server doesn't answer.");
  }
  if (response.ok) return text;
  const { message = `The server answered ${response.status}.`, field } = errorIn(text);
  throw new Failure(response.status, message, field);
}

function errorIn(body) {
  try {
    return JSON.parse(body) ?? {};
  } catch {
    return {}; // A proxy's error page.
  }
}

export const catalogue = async () => JSON.parse(await call("catalogue"));

export const status = async () => JSON.parse(await call("status"));

/** `body` is JSON text, which only the server reads. */
export async function trace(model, body) {
  const reply = await call(`trace/${encodeURIComponent(model)}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body,
  });
  return exact.parse(reply);
}
