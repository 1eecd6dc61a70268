// A form that sends one row through a model.

import * as api from "./api.js";
import { html, onChange } from "./dom.js";
import { spell } from "./exact.js";
import { named } from "./health.js";
import { code, empty, heading, muted, notFound, notice } from "./parts.js";
import { to } from "./routes.js";
import { traced } from "./steps.js";

// What was typed for each model outlasts a visit to another view.
const drafts = new Map();

const title = () =>
  heading(
    null,
    "Trace a request",
    "One row's way through a model. It is not logged, and the model's metrics leave it out.",
  );

export function trace(name) {
  let form, page;
  return ({ status: { models } }) => {
    if (!models.length) return html("div.view", title(), empty("No model is served."));
    const model = name
      ? named(models, name)
      : (named(models, form?.model) ?? models.find((each) => each.bundle) ?? models[0]);
    if (!model) return notFound("served model", name);
    if (form?.model !== model.name) {
      form = new RequestForm(model.name);
      page = html("div.view", title(), html("div.split", form.element, form.result));
    }
    form.offerModels(models.map((each) => each.name));
    form.askFor(model.request);
    return page;
  };
}

/** It sends its fields, or pasted JSON exactly as it is: whichever was changed last. */
class RequestForm {
  /** Each field's input, by name. */
  #inputs = new Map();
  #isPasted = false;
  #turn = 0;

  constructor(model) {
    if (!drafts.has(model)) drafts.set(model, new Map());
    this.model = model;
    this.draft = drafts.get(model);
    const onchange = ({ target }) => {
      const chosen = target.value;
      target.value = model;
      location.assign(to("trace", chosen));
    };
    const select = html("select", { onchange });
    this.offerModels = onChange((names) =>
      select.replaceChildren(
        ...names.map((name) => html("option", { selected: name === model }, name)),
      ),
    );
    this.askFor = onChange((request) => this.#drawFields(request));
    this.fields = html("div.fields");
    this.hint = html("p.muted.small", { role: "status" });
    const oninput = () => this.#choose(this.box.value.trim() !== "");
    this.box = html("textarea", { rows: 5, "aria-label": "JSON", spellcheck: "false", oninput });
    const onsubmit = (event) => {
      event.preventDefault();
      this.#send();
    };
    this.element = html(
      "form.card.request",
      { onsubmit },
      html("label.field", html("span", "Model"), select),
      this.fields,
      html("details", html("summary", "Fill from JSON"), this.box),
      html("button.primary", "Send"),
      this.hint,
    );
    this.result = html("div.view", empty("Send a row to see each lookup, transform and feature."));
  }

  #drawFields(request) {
    const [before, focused] = [this.#inputs, document.activeElement];
    const isOptional = (type) => type.endsWith("?");
    const entries = Object.entries(request).sort(([, a], [, b]) => isOptional(a) - isOptional(b));
    this.#inputs = new Map();
    const field = ([name, type]) => {
      const oninput = () => {
        this.draft.set(name, input.value);
        input.ariaInvalid = null;
        this.#choose(false);
      };
      const input = html("input", {
        value: this.draft.get(name),
        placeholder: example(type),
        "aria-required": String(!isOptional(type)),
        spellcheck: "false",
        autocapitalize: "off",
        oninput,
      });
      this.#inputs.set(name, input);
      return html("label.field", html("span", code(name), " ", muted(type)), input);
    };
    this.fields.replaceChildren(...entries.map(field));
    for (const [name, input] of before) if (input === focused) this.#inputs.get(name)?.focus();
  }

  #choose(isPasted) {
    this.#isPasted = isPasted;
    this.fields.classList.toggle("idle", isPasted);
    this.box.classList.toggle("idle", !isPasted);
    const ofFields = this.box.value.trim() && "The fields will be sent, and not the JSON.";
    this.hint.textContent = isPasted
      ? "The JSON will be sent as it is. The fields then show what the server read."
      : ofFields;
  }

  async #send() {
    const [turn, isPasted, { result }] = [++this.#turn, this.#isPasted, this];
    // The server converts text to each field's type.
    const row = Object.fromEntries(
      [...this.#inputs].map(([name, { value }]) => [name, value || null]),
    );
    const body = isPasted ? this.box.value : JSON.stringify({ dataframe_records: [row] });
    result.ariaBusy = "true";
    const outcome = await api.trace(this.model, body).catch((failure) => failure);
    if (turn !== this.#turn) return;
    const hasFailed = outcome instanceof Error;
    result.ariaBusy = null;
    result.replaceChildren(
      hasFailed ? notice("bad", "The request failed", outcome.message) : traced(outcome),
    );
    if (!hasFailed && isPasted && this.#isPasted) this.#fill(outcome.request);
    for (const [name, input] of this.#inputs)
      input.ariaInvalid = name === outcome.field ? "true" : null;
    if (!isPasted) this.#inputs.get(outcome.field)?.focus({ preventScroll: true });
    if (result.getBoundingClientRect().top > innerHeight / 2) result.scrollIntoView();
  }

  #fill(row) {
    for (const [name, input] of this.#inputs) {
      const value = Object.hasOwn(row, name) ? (row[name] ?? "") : "";
      input.value = typeof value === "string" ? value : spell(value);
      this.draft.set(name, input.value);
    }
  }
}

function example(type) {
  if (type.includes("[]")) return type.startsWith("string") ? '["a", "b"]' : "[1, 2]";
  if (type.startsWith("timestamp")) return "YYYY-MM-DD hh:mm:ss";
  return type.startsWith("bool") ? "true or false" : "null";
}
