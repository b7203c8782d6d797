// Which snapshot is up, and what can be done with it. Labels are only ever read from `filed`, the server's last word.

import { isSeen } from "./card.js";
import { ask } from "./server.js";

const UNDO = `undo ${location.pathname}`;
export const sitting = {
  filed: { labels: {}, classes: [], verdicts: {}, problems: [], contradicted: [] },
  events: [],
  questions: [],
  topic: {}, // {} for the questions, { event }, or { earlier, page } where `earlier` is a label or "" for all
  cards: [],
  place: 0,
  slots: [], // The classes that have had a key. One that is deleted keeps its place, so that no other moves.
  history: JSON.parse(sessionStorage.getItem(UNDO) ?? "[]"), // this tab's own changes
  trouble: null, // why `filed` may be out of date
};
let [asked, answered] = [0, 0];

export const current = () => sitting.cards[sitting.place];
export const labelOf = (card) => sitting.filed.labels[card?.id] ?? null;
export const isContradicted = (card) => sitting.filed.contradicted.includes(card?.id);
export const isSettled = (card) => Boolean(labelOf(card)) && !isContradicted(card);

export async function refresh() {
  const number = ++asked;
  try {
    const filed = await ask("state");
    const events = filed.events_mark === sitting.filed.events_mark ? null : await ask("events");
    if (number < answered) return;
    const names = filed.classes.map(({ name }) => name).filter((name) => name !== "none" && name !== "interference");
    Object.assign(sitting, { filed, trouble: null, slots: [...new Set([...sitting.slots, ...names])] }, events && { events });
    answered = number;
  } catch (error) {
    sitting.trouble = error.message;
  }
}

async function open(topic, cards) {
  await refresh();
  Object.assign(sitting, { topic, cards, place: Math.max(cards.findIndex((card) => !isSettled(card)), 0) });
}

export const openQuestions = () => open({}, sitting.questions);
export const openEvent = async (event) => open({ event }, await ask(`events/${event}`));

export async function openEarlier(earlier, page = 0) {
  const cards = await ask(`labelled?${new URLSearchParams({ page, ...(earlier && { label: earlier }) })}`);
  if (page && !cards.length) return "There are no older ones.";
  await open({ earlier, page }, cards);
}

export async function chooseQuestions() {
  sitting.questions = await ask("questions");
  await openQuestions();
}

export function move(step) {
  sitting.place = Math.max(Math.min(sitting.place + step, sitting.cards.length - 1), 0);
}

// What Enter gives: the label that it has, the model's answer or, for an unknown, what the last one like it was called.
export function proposal() {
  const card = current();
  if (!card || labelOf(card) || card.answer !== "unknown") return labelOf(card) ?? card?.answer;
  const alike = (other) => labelOf(other) && other.answer === "unknown" && other.group === card.group;
  return labelOf(sitting.cards.findLast(alike)) ?? "interference";
}

// The server refuses it if the file no longer has the label that is `shown`.
async function change(card, shown, label) {
  try {
    await ask("label", { id: card.id, shown, label });
  } finally {
    await refresh();
  }
}

export async function give(label) {
  const card = current(), shown = labelOf(card);
  if (!isSeen(card)) throw new Error("Not saved: its pictures had only just come.");
  if (label !== shown) {
    await change(card, shown, label);
    remember([...sitting.history, { card, before: shown, after: label }]);
  } else if (isContradicted(card)) {
    await ask("confirm", { id: card.id, shown }).finally(refresh);
  }
  if (label === null) return "Label removed.";
  const waiting = sitting.cards.flatMap((each, index) => (isSettled(each) ? [] : [index]));
  const next = waiting.find((index) => index > sitting.place) ?? waiting[0];
  if (next === undefined) move(shown ? 1 : 0);
  else sitting.place = next;
  return `${label === shown ? "Kept" : "Saved"} as ${label}.${next === undefined && !shown ? " That was the last of these." : ""}`;
}

export async function undo() {
  const { card, before, after } = sitting.history.at(-1);
  try {
    await change(card, after, before);
  } finally {
    // After a lock or an outage it can be tried again, but not once another has changed the label.
    if (labelOf(card) !== after) remember(sitting.history.slice(0, -1));
  }
  if (!sitting.cards.some(({ id }) => id === card.id)) sitting.cards = [card, ...sitting.cards];
  sitting.place = sitting.cards.findIndex(({ id }) => id === card.id);
  return before ? `Undone: it is ${before} again.` : "Undone: it has no label again.";
}

export async function rename(old, name) {
  const { kept_for } = await ask("rename", { old, new: name });
  const renamed = (label) => (label === old ? name : label);
  if (!kept_for && name !== "interference" && !sitting.slots.includes(name)) sitting.slots = sitting.slots.map(renamed);
  remember(sitting.history.map(({ card, before, after }) => ({ card, before: renamed(before), after: renamed(after) })));
  await refresh();
  return `${old} is now ${name}.${kept_for ? ` The class stays in station.toml, since ${kept_for} needs it.` : ""}`;
}

function remember(history) {
  sitting.history = history;
  sessionStorage.setItem(UNDO, JSON.stringify(history.slice(-1000)));
}
