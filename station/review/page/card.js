// One snapshot with the model's votes, and the row of those that are waiting.

import { $, clockTime, colour, element, once, replace, seconds } from "./elements.js";

const CLASSES_SHOWN = 5;
const GLANCE_MS = 300; // Nobody judges a picture faster, so a key that comes sooner was meant for the one before.
const VIEWS = ["whole", "close", "fold"];
const picture = (card, view) => `api/snapshots/${card.id}/${view}.png`;
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
let viewing = {};

export const isSeen = (card) => Boolean(card) && viewing.id === card.id && viewing.seen;

export function isInSight() {
  const { top, bottom } = $("views").getBoundingClientRect(), middle = (top + bottom) / 2;
  return middle > 0 && middle < innerHeight;
}

export function showQueue(cards, labels, place, go) {
  const tile = (card, index) => element(
    "button",
    { className: `${labels[card.id] ? "labelled" : ""} ${index === place ? "chosen" : ""}`, tabIndex: -1, onclick: once(() => go(index)) },
    element("img", { src: picture(card, "fold"), alt: "" }),
    element("span", {}, labels[card.id] ? `✓ ${labels[card.id]}` : card.answer + (card.group ? ` ${card.group}` : "?")),
  );
  const queue = $("queue"), before = queue.querySelector(".chosen");
  replace(queue, cards.map(tile));
  // It scrolls only when it must, since that moves other tiles under the pointer.
  const chosen = queue.children[place];
  if (!chosen || chosen === before) return;
  const left = chosen.offsetLeft - queue.offsetLeft;
  queue.scrollLeft = Math.min(left, Math.max(queue.scrollLeft, left + chosen.offsetWidth + 4 - queue.clientWidth));
}

// `changed` is called once its pictures have been seen, or with the reason why they cannot be.
export function showCard(card, label, next, changed) {
  $("card").classList.toggle("empty", !card);
  $("origin").textContent = $("origin").title = card ? origin(card) : "";
  if (card?.id !== viewing.id || label !== viewing.label) showPictures(card, label, next, changed);
  if (!card) return;
  $("whole").nextElementSibling.textContent = `The whole ${seconds(card.duration_s)}`;
  $("close").nextElementSibling.textContent = `The loudest ${seconds(card.duration_s / 10)}`;
  const edge = `${Number((card.band_hz / 2e6).toPrecision(3))} MHz`;
  replace($("axis"), (card.band_hz ? [`+${edge}`, "0", `−${edge}`] : []).map((text) => element("span", {}, text)));

  const answer = element("strong", {}, label ? `✓ ${label}` : card.answer);
  answer.style.color = colour(label ?? card.answer);
  const guess = card.answer === "unknown" ? "A jammer of no known class" : "The model’s answer";
  replace($("answer"), [answer, element("span", { className: "quiet" }, label ? `The model says ${card.answer}` : guess)]);
  const likeliest = card.votes.toSorted((one, other) => mean(other[1]) - mean(one[1])).slice(0, CLASSES_SHOWN);
  replace($("votes"), likeliest.flatMap(([name, votes]) => [
    element("span", {}, name),
    element("div", { className: "bars" }, ...votes.map((vote) => bar(name, vote))),
    element("span", { className: "share" }, `${Math.round(100 * mean(votes))} %`),
  ]));
}

async function showPictures(card, label, next, changed) {
  if (card?.id !== viewing.id) $("views").classList.add("loading");
  const mine = (viewing = { id: card?.id, label, seen: false });
  if (!card) return;
  const loaded = await Promise.all(VIEWS.map((view) => Object.assign($(view), { src: picture(card, view) }).decode())).catch(() => null);
  if (viewing !== mine) return;
  if (!loaded) return changed("This snapshot’s pictures cannot be loaded, so it cannot be labelled.");
  $("views").classList.remove("loading");
  if (next) for (const view of VIEWS) new Image().src = picture(next, view);
  await new Promise((resolve) => setTimeout(resolve, GLANCE_MS));
  mine.seen = true;
  changed();
}

function origin(card) {
  const pass = card.pass_s != null && `the middle of a pass of ${Math.round(card.pass_s)} s: your answer covers all of it`;
  const parts = [pass, card.event && `event ${card.event}`, card.time && `${clockTime(card.time)} UTC`];
  return [...parts, `${card.file} at ${card.start_s} s`].filter(Boolean).join(" · ");
}

function bar(name, vote) {
  const node = element("div");
  Object.assign(node.style, { width: `${100 * vote}%`, background: colour(name) });
  return node;
}
