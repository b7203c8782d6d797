// A question in words. While it is open, every key is text and no key is a command.

import { $ } from "./elements.js";

export const dialogIsOpen = () => $("dialog").open;

// It stays open, with the reason, until `accept` has succeeded. Without a `name` it only asks for consent.
export function openDialog({ prompt, name, agree, accept }) {
  $("prompt").textContent = prompt;
  $("agree").textContent = agree;
  $("objection").textContent = "";
  Object.assign($("name"), { value: name ?? "", hidden: name === undefined });
  $("dialog").onsubmit = (event) => {
    event.preventDefault();
    accept($("name").value.trim().toLowerCase()).then(
      () => $("dialog").close(),
      (error) => ($("objection").textContent = error.message),
    );
  };
  $("dialog").showModal();
  $("name").select();
}

$("cancel").onclick = () => $("dialog").close();
// A click beside the field leaves the cursor in it.
$("dialog").onmousedown = (event) => event.target.matches("input, button") || event.preventDefault();
