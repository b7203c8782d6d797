// The page as a whole: what it shows of the sitting, and what each key does.

import { isInSight, isSeen, showCard, showQueue } from "./card.js";
import { dialogIsOpen, openDialog } from "./dialog.js";
import { $, dot, element, once, replace } from "./elements.js";
import { showEvents } from "./events.js";
import {
  chooseQuestions, current, give, isContradicted, isSettled, labelOf, move, openEarlier, openEvent, openQuestions, proposal,
  refresh, rename, sitting, undo,
} from "./sitting.js";

const REFRESH_MS = 2000;
const SECOND_LOOK = "The model contradicts this label: give it again, or change it";
let busy = false;

function say(text = "", bad = false) {
  Object.assign($("status"), { textContent: text, title: text, className: bad ? "bad" : "" });
}

// One at a time. Nothing waits for its turn, since by then another snapshot would be up.
async function attempt(action) {
  if (busy) throw new Error("Not done: the last step is still under way.");
  busy = true;
  try {
    showKeys();
    say(await action());
  } finally {
    busy = false;
    show();
  }
}

const act = (action) => attempt(action).catch((error) => say(error.message, true));

const turnTo = (opening) => act(async () => {
  await opening();
  $("question").focus({ preventScroll: true });
  $("question").scrollIntoView({ block: "nearest" });
});

// Back to the row that led there, if the page has one.
async function leave() {
  const row = document.querySelector("#events .chosen button");
  await openQuestions();
  if (document.querySelector("#question:focus-visible")) row?.focus({ preventScroll: true });
}

function nameClass() {
  openDialog({ prompt: "Name of the new class", name: "", agree: "Save", accept: (name) => attempt(() => give(name)) });
}

function renameClass(old) {
  const prompt = `New name for ${old}. The name of another class merges the two, for good.`;
  openDialog({ prompt, name: old, agree: "Rename", accept: (name) => attempt(() => rename(old, name)) });
}

function deleteClass(name, labels) {
  const prompt = `Delete ${name}?${labels ? ` Its labels (${labels}) become interference, for good.` : ""}`;
  openDialog({ prompt, agree: "Delete", accept: () => attempt(() => rename(name, "interference")) });
}

// Always the same ones in the same order, so that a spot on the screen keeps its meaning.
function commands() {
  const { filed, topic, cards, slots, history } = sitting, card = current();
  const labelling = (key, label, on = true, text = label) => (
    { key, text, run: () => act(() => give(label)), on: on && Boolean(card), labels: true }
  );
  const earlier = topic.earlier !== undefined;
  const more = () => (earlier ? openEarlier(topic.earlier, topic.page + 1) : chooseQuestions());
  return [
    labelling("Enter", proposal(), !isContradicted(card), `${labelOf(card) ? "Keep" : "Confirm"} ${proposal() ?? ""}`),
    labelling("H", "none"),
    labelling("J", "interference"),
    { key: "N", text: "New class", run: nameClass, on: Boolean(card) },
    labelling("X", null, Boolean(labelOf(card)), "Remove label"),
    { key: "U", text: "Undo", run: () => act(undo), on: history.length > 0 },
    { key: "ArrowLeft", cap: "←", text: "Back", run: () => act(() => move(-1)), on: cards.length > 0 },
    { key: "ArrowRight", cap: "→", text: "Skip", run: () => act(() => move(1)), on: cards.length > 0 },
    { key: "M", text: earlier ? "Older" : "More", run: () => act(more), on: true },
    { key: "L", text: "Earlier labels", run: () => turnTo(() => openEarlier("")), on: true },
    { key: "Escape", cap: "Esc", text: "Leave", run: () => act(leave), on: earlier || Boolean(topic.event) },
    ...slots.map((name, index) => labelling(index < 9 ? `${index + 1}` : "", name, filed.classes.some((each) => each.name === name))),
  ];
}

// The buttons are made once, and look their command up when they are pressed.
function showKeys() {
  $("keys").ariaBusy = busy || (Boolean(current()) && !isSeen(current()));
  commands().forEach(({ key, cap, text, on, labels }, index) => {
    const onclick = once(() => commands()[index].on && commands()[index].run());
    const button = $("keys").children[index] ?? $("keys").appendChild(element("button", { onclick }));
    Object.assign(button, { ariaDisabled: !on || Boolean(sitting.trouble), className: labels ? "labels" : "", title: text });
    replace(button, [element("kbd", { hidden: !key }, cap ?? key), element("span", {}, text)]);
  });
}

function showClasses() {
  const button = (text, action, ariaLabel) => element("button", { onclick: once(action), ariaLabel }, text);
  replace($("classes"), sitting.filed.classes.map(({ name, labels, own }) => element(
    "div", {},
    element("button", { onclick: once(() => turnTo(() => openEarlier(name))) }, dot(name), `${labels} ${name}`),
    ...(own ? [button("Rename", () => renameClass(name), `Rename ${name}`), button("Delete", () => deleteClass(name, labels), `Delete ${name}`)] : []),
  )));
}

function showStation() {
  const { filed: { station, model, round, table, problems, refusal }, trouble } = sitting;
  const notice = trouble ?? refusal ?? "";
  if ($("notice").textContent !== notice) Object.assign($("notice"), { textContent: notice, hidden: !notice });
  if (station === undefined) return;
  $("station").textContent = station;
  document.title = `${trouble ? "Out of date · " : ""}${station} · jamwatch review`;
  Object.assign($("model"), { textContent: `Model after ${round} round${round === 1 ? "" : "s"} of training`, title: model });
  $("table").textContent = table;
  $("problems").hidden = !problems.length;
  $("problems").firstChild.textContent = `This folder has problems that would stop a round: ${problems.length}`;
  replace($("problems").lastChild, problems.slice(0, 50).map((text) => element("li", {}, text)));
}

function show() {
  const { filed, topic, cards, place, events } = sitting;
  const done = cards.length ? `${cards.filter(isSettled).length} of ${cards.length} labelled` : "";
  const earlier = topic.earlier !== undefined && `Labelled ${topic.earlier || "earlier"}`;
  const heading = topic.event ? `Evidence of event ${topic.event}` : earlier || (isContradicted(current()) ? SECOND_LOOK : "Worth labelling");
  replace($("topic"), [element("span", {}, `${heading} `), element("span", { className: "quiet" }, done)]);
  $("empty").textContent = topic.event ? "No snapshot of it was kept." : earlier ? "There are none." : "Nothing is waiting for a label.";
  showStation();
  showEvents(events, filed.verdicts, topic.event, (event) => turnTo(() => openEvent(event)));
  showQueue(cards, filed.labels, place, (index) => act(() => move(index - sitting.place)));
  showCard(current(), labelOf(current()), cards[place + 1], (failure) => (failure ? say(failure, true) : showKeys()));
  showKeys();
  showClasses();
}

document.addEventListener("keydown", (event) => {
  const typing = dialogIsOpen() || event.target.matches("input, select");
  const pressing = event.key === "Enter" && event.target.matches("button, summary, [role=button]");
  const held = event.repeat && !event.key.startsWith("Arrow");
  const command = commands().find(({ key }) => key.toLowerCase() === event.key.toLowerCase());
  if (!command || typing || pressing || held || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  const unseen = (command.labels || command.key === "N") && !isInSight();
  if (unseen) $("question").scrollIntoView({ block: "nearest" });
  if (unseen && command.labels) say("Not saved: the snapshot was out of sight.", true);
  else if (command.on) command.run();
});

// A button that kept the focus of a click would take the next Enter for itself.
$("question").addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  $("question").focus({ preventScroll: true });
});

async function follow() {
  const known = () => JSON.stringify([sitting.filed, sitting.trouble]);
  if (!busy) {
    const before = known();
    await refresh();
    if (known() !== before) show();
  }
  setTimeout(follow, REFRESH_MS);
}

act(chooseQuestions).then(follow);
