import { keys } from "../api.js";
import { banner, field } from "../components.js";
import { h, reload } from "../dom.js";

export function keyPage(error) {
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  const onsubmit = (event) => {
    event.preventDefault();
    keys.set(input.value.trim());
    reload();
  };
  return h("form", { class: "card narrow", onsubmit },
    h("h1", {}, "This service needs a key"),
    keys.get() && banner("bad", "That key was refused", h("p", {}, error.message)),
    field("Admin key", input, "It is kept until you close this tab."),
    h("div", {}, h("button", { class: "primary" }, "Continue")),
    h("p", { class: "hint" }, "To make one, run ", h("code", {}, "leadtime keys create NAME --role admin"), " on the server."));
}
