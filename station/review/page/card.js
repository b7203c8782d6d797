// One snapshot with the ensemble's votes, and the row of those that are waiting.

import { $, clockTime, colour, element, seconds } from "./elements.js";

const CLASSES_SHOWN = 5;
const picture = (card, view) => `api/snapshots/${card.id}/${view}.png`;
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

export function showQueue(cards, place, go) {
  const tile = (card, index) => element(
    "button",
    { className: `${card.label ? "labelled" : ""} ${index === place ? "chosen" : ""}`, onclick: () => go(index) },
    element("img", { src: picture(card, "fold"), alt: "" }),
    element("span", {}, card.label ? `✓ ${card.label}` : card.answer + (card.group ? ` ${card.group}` : "?")),
  );
  const queue = $("queue");
  queue.replaceChildren(...cards.map(tile));
  const chosen = queue.children[place];
  if (chosen) queue.scrollLeft = chosen.offsetLeft - queue.offsetLeft - queue.clientWidth / 2;
}

export function showCard(card) {
  $("card").hidden = !card;
  $("empty").hidden = Boolean(card);
  $("origin").textContent = card ? origin(card) : "";
  if (!card) return;
  for (const view of ["whole", "close", "fold"]) $(view).src = picture(card, view);
  $("whole").nextElementSibling.textContent = `The whole ${seconds(card.duration_s)}`;
  $("close").nextElementSibling.textContent = `The loudest ${seconds(card.duration_s / 10)}`;
  const edge = `${Number((card.band_hz / 2e6).toPrecision(3))} MHz`;
  $("axis").replaceChildren(...(card.band_hz ? [`+${edge}`, "0", `−${edge}`] : []).map((text) => element("span", {}, text)));

  const answer = element("strong", {}, card.answer);
  answer.style.color = colour(card.answer);
  const remark = card.answer === "unknown" ? "Jammed, and unlike every known class" : "The ensemble’s answer";
  $("answer").replaceChildren(answer, element("span", { className: "quiet" }, remark));
  const likeliest = card.votes.toSorted((one, other) => mean(other[1]) - mean(one[1])).slice(0, CLASSES_SHOWN);
  $("votes").replaceChildren(...likeliest.flatMap(([name, votes]) => [
    element("span", {}, name),
    element("div", { className: "bars" }, ...votes.map((vote) => bar(name, vote))),
    element("span", { className: "share" }, `${Math.round(100 * mean(votes))} %`),
  ]));
}

function origin(card) {
  const parts = [card.event && `event ${card.event}`, card.time && `${clockTime(card.time)} UTC`];
  return [...parts, `${card.file} at ${card.start_s} s`].filter(Boolean).join(" · ");
}

function bar(name, vote) {
  const node = element("div");
  Object.assign(node.style, { width: `${100 * vote}%`, background: colour(name) });
  return node;
}
