// The sitting: which snapshot is up, and what each key does.

import { showCard, showQueue } from "./card.js";
import { $, element } from "./elements.js";
import { showEvents } from "./timeline.js";

const REFRESH_MS = 5000;
const state = { questions: [], cards: [], place: 0, event: null, events: [], classes: [], undoable: 0 };
let pending = Promise.resolve();

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, body && post).catch(() => {
    throw new Error("jamwatch review has stopped: start it again");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

function say(text, bad = false) {
  Object.assign($("status"), { textContent: text, className: bad ? "bad" : "" });
}

// Keys may come faster than the answers, so each action waits for the one before.
function act(action) {
  pending = pending.then(action).catch((error) => say(error.message, true)).then(show);
}

async function load() {
  const { station, model, table, problems, cards, ...rest } = await ask("overview");
  Object.assign(state, rest, { questions: cards, cards, place: 0, event: null });
  $("station").textContent = station;
  document.title = `${station} · jamwatch review`;
  Object.assign($("model"), { textContent: `model ${model}`, title: `Labels go to ${table}` });
  $("problems").hidden = !problems.length;
  $("problems").firstChild.textContent = `This folder has problems that would stop a round: ${problems.length}`;
  $("problems").lastChild.replaceChildren(...problems.slice(0, 50).map((text) => element("li", {}, text)));
  say("");
}

async function openEvent(event) {
  const cards = event === null ? state.questions : await ask(`events/${event}`);
  Object.assign(state, { event, cards, place: Math.max(cards.findIndex((card) => !card.label), 0) });
}

function note({ id, label, ...choices }) {
  Object.assign(state, choices);
  for (const card of [...state.questions, ...state.cards]) if (card.id === id) card.label = label;
}

async function give(label) {
  const card = state.cards[state.place];
  if (!card) return;
  note(await ask("label", { id: card.id, label }));
  const waiting = (each, index) => !each.label && index > state.place;
  const next = [waiting, (each) => !each.label].map((test) => state.cards.findIndex(test)).find((index) => index >= 0);
  state.place = next ?? state.place;
  say(`Saved as ${card.label}. It counts from the next round.${next === undefined ? " That was the last of these." : ""}`);
}

async function undo() {
  const undone = await ask("undo", {});
  note(undone);
  const place = state.cards.findIndex((card) => card.id === undone.id);
  if (place >= 0) state.place = place;
  say("Undone.");
}

// What Enter gives: the ensemble's answer or, for an unknown, what the last one like it was called.
function proposal() {
  const card = state.cards[state.place];
  if (!card || card.answer !== "unknown") return card?.answer;
  const alike = (other) => other !== card && other.label && other.answer === "unknown" && other.group === card.group;
  return state.cards.findLast(alike)?.label ?? "interference";
}

function move(step) {
  state.place = Math.max(Math.min(state.place + step, state.cards.length - 1), 0);
}

function naming(open) {
  $("naming").hidden = !open;
  $("name").value = "";
  if (open) $("name").focus();
  else $("name").blur();
}

function commands() {
  const some = state.cards.length > 0;
  const jammers = state.classes.filter((name) => name !== "none");
  return [
    { key: "Enter", text: `Confirm ${proposal() ?? ""}`, run: () => give(proposal()), on: some },
    { key: "H", text: "Harmless", run: () => give("none"), on: some },
    { key: "J", text: "Jammed, type not known", run: () => give("interference"), on: some },
    { key: "N", text: "New class", now: () => naming(true), on: some },
    { key: "U", text: "Undo", run: undo, on: state.undoable > 0 },
    { key: "ArrowLeft", cap: "←", text: "Back", run: () => move(-1), on: some },
    { key: "ArrowRight", cap: "→", text: "Skip", run: () => move(1), on: some },
    state.event === null
      ? { key: "M", text: "More", run: load, on: true }
      : { key: "Escape", cap: "Esc", text: "Leave this event", run: () => openEvent(null), on: true },
    ...jammers.map((name, index) => (
      { key: index < 9 ? `${index + 1}` : "", text: name, run: () => give(name), on: some, row: !index }
    )),
  ];
}

const perform = (command) => (command.now ? command.now() : act(command.run));
const showHistory = () => showEvents(state.events, state.event, (event) => act(() => openEvent(event)));

function show() {
  const done = `${state.cards.filter((card) => card.label).length} of ${state.cards.length} labelled`;
  const topic = state.event === null ? "Worth labelling" : `Evidence of event ${state.event}`;
  $("topic").replaceChildren(`${topic} `, element("span", { className: "quiet" }, state.cards.length ? done : ""));
  showHistory();
  showQueue(state.cards, state.place, (place) => act(() => move(place - state.place)));
  showCard(state.cards[state.place]);
  $("keys").replaceChildren(...commands().flatMap((command) => {
    const cap = command.key && element("kbd", {}, command.cap ?? command.key);
    const button = element("button", { disabled: !command.on, onclick: () => perform(command) }, cap, command.text);
    return command.row ? [element("hr"), button] : [button];
  }));
}

document.addEventListener("keydown", (event) => {
  if (event.target === $("name")) return event.key === "Escape" && naming(false);
  const pressingButton = event.key === "Enter" && event.target.matches("button, summary");
  const held = event.repeat && !event.key.startsWith("Arrow");
  const find = () => commands().find(({ key }) => key.toLowerCase() === event.key.toLowerCase());
  if (event.ctrlKey || event.metaKey || event.altKey || pressingButton || held) return;
  if (find()) event.preventDefault();
  // The key is looked up in its turn, since the one before may yet add its class.
  if (find()?.now) find().now();
  else if (find() || /^\d$/.test(event.key)) act(() => find()?.run());
});

$("naming").addEventListener("submit", (event) => {
  event.preventDefault();
  const name = $("name").value;
  naming(false);
  act(() => give(name));
});

addEventListener("resize", showHistory);
setInterval(async () => {
  const events = await ask("events").catch(() => state.events);
  if (JSON.stringify(events) === JSON.stringify(state.events)) return;
  state.events = events;
  showHistory();
}, REFRESH_MS);
act(load);
