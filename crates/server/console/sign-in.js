// Asks for a token.

import { html } from "./dom.js";
import { notice } from "./parts.js";

export function signIn(refusal, submit) {
  // A header can't hold other characters.
  const pattern = "\\s*[!-~]+\\s*";
  const input = html("input", { type: "password", required: true, autocomplete: "off", pattern });
  const onsubmit = (event) => {
    event.preventDefault();
    submit(input.value.trim());
  };
  return html(
    "form.card.sign-in",
    { onsubmit },
    html("h1", "This server needs a token"),
    html("p.muted", "Enter the secret of one that may read. It is kept until this tab closes."),
    refusal && notice("bad", "That token was refused", refusal),
    html("label.field", html("span", "Token"), input),
    html("button.primary", "Open the console"),
  );
}
