// Keeps the server's status and catalogue up to date, and knows when they may not be.

import * as api from "./api.js";

const POLL_MS = 2000;
/** An answer that takes longer is still awaited, but the page no longer claims to be live. */
const LATE_MS = 3000;
/** For what the status can't announce: other servers' callers, and bundles that aren't served. */
const CATALOGUE_MS = 10_000;
/** A costly catalogue is read less often, so that it takes only this share of the time. */
const CATALOGUE_SHARE = 0.05;
const FIRST_CATALOGUE_MS = 1000;

/** When this changes, so has the catalogue. */
const editionOf = ({ definitions, models }) =>
  JSON.stringify([
    definitions.read_at,
    models.map((each) => [each.name, each.bundle?.hash, Object.keys(each.callers)]),
  ]);

/** The latest answer of one route, and the `failure` or lateness that has come since. */
class Reading {
  value = null;
  failure = null;
  isLate = false;
  isBusy = false;

  constructor(fetch, onchange) {
    Object.assign(this, { fetch, onchange });
  }

  async renew() {
    this.isBusy = true;
    const late = setTimeout(() => {
      this.isLate = true;
      this.onchange();
    }, LATE_MS);
    try {
      [this.value, this.failure] = [await this.fetch(), null];
    } catch (failure) {
      this.failure = failure;
    }
    clearTimeout(late);
    this.isBusy = this.isLate = false;
  }
}

export class Feed {
  #timer;
  #edition = null;
  #catalogueDue = 0;

  constructor(onchange) {
    this.onchange = onchange;
    this.status = new Reading(api.status, onchange);
    this.catalogue = new Reading(api.catalogue, onchange);
  }

  /** A catalogue that is only slow still holds, unless the status says that it has changed. */
  get isCatalogueStale() {
    const { failure, isLate } = this.catalogue;
    return failure !== null || (isLate && this.#edition !== editionOf(this.status.value));
  }

  get isStale() {
    return this.status.failure !== null || this.status.isLate || this.isCatalogueStale;
  }

  /** Polls now, and from then on while the tab is in sight and its token is taken. */
  async poll() {
    const { status, catalogue } = this;
    if (status.isBusy) return;
    clearTimeout(this.#timer);
    const isFirst = status.value === null;
    await status.renew();
    if (status.failure?.needsToken) {
      status.value = catalogue.value = this.#edition = null;
      return this.onchange();
    }
    this.#timer = setTimeout(() => document.hidden || this.poll(), POLL_MS);
    // The status never waits long for the catalogue, which may be slow or fail by itself.
    const renewed = !status.failure && this.#renewCatalogue();
    if (isFirst) {
      await Promise.race([renewed, new Promise((done) => setTimeout(done, FIRST_CATALOGUE_MS))]);
    }
    this.onchange();
  }

  async #renewCatalogue() {
    const [edition, start] = [editionOf(this.status.value), Date.now()];
    if (this.catalogue.isBusy || (edition === this.#edition && start < this.#catalogueDue)) return;
    await this.catalogue.renew();
    this.#edition = this.catalogue.failure ? null : edition;
    const took = Math.min(Date.now() - start, LATE_MS);
    this.#catalogueDue = start + Math.max(CATALOGUE_MS, took / CATALOGUE_SHARE);
    this.onchange();
  }
}
