// Events by time and strength. Those that would overlap share one mark, which zooms in on them.

import { $, clockTime, colour, once, replace, shape } from "./elements.js";

const MINUTE = 60e3, DAY = 1440 * MINUTE;
const TICKS = [1 / 60, 1 / 6, 0.5, 1, 2, 5, 10, 30, 60, 120, 360, 720, 1440, 2880, 10080, 43200, 129600, 525600].map((n) => n * MINUTE);
const [LEFT, RIGHT, TOP, BOTTOM] = [42, 8, 12, 32];
const MARK_WIDTH = 28;

// `events` lie between `first` and `last`. `choose` gets the events of a mark.
export function showTimeline(events, [first, last], chosen, choose) {
  const { width, height } = $("timeline").getBoundingClientRect();
  const strength = (some) => some.reduce((most, event) => Math.max(most, event.peak_jnr_db ?? -10), -10);
  const top = Math.max(20, Math.ceil(strength(events) / 20) * 20);
  const x = (time) => LEFT + MARK_WIDTH / 2 + ((time - first) / (last - first || 1)) * (width - LEFT - RIGHT - MARK_WIDTH);
  const y = (jnr) => TOP + ((top - jnr) / (top + 10)) * (height - TOP - BOTTOM);

  const parts = [-10, 0, top / 2, top].flatMap((jnr) => [
    shape("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(jnr), y2: y(jnr) }),
    shape("text", { x: LEFT - 6, y: y(jnr) + 4, "text-anchor": "end" }, jnr < 0 ? "" : `${jnr} dB`),
  ]);
  for (const [time, lines] of ticks(first, last, width)) {
    const middle = Math.min(x(time), width - 32);
    parts.push(...lines.map((text, line) => shape("text", { x: middle, y: height - 17 + 13 * line, "text-anchor": "middle" }, text)));
  }
  const marks = crowds(events, x).map((crowd) => {
    const node = mark(crowd, x(crowd[0].ms), y(strength(crowd)), y(-10), crowd.some((event) => event.id === chosen));
    const onkeydown = (event) => {
      if (event.key === "Enter") choose(crowd);
    };
    return Object.assign(node, { onclick: once(() => choose(crowd)), onkeydown });
  });
  replace($("timeline"), [...parts, ...marks]);
}

export function showNoTimeline(text) {
  replace($("timeline"), [shape("text", { x: "50%", y: "50%", "text-anchor": "middle" }, text)]);
}

// Each time with its lines of text. The first of every day has the date.
function ticks(first, last, width) {
  const step = TICKS.find((each) => (last - first) / each < width / 90) ?? last - first;
  const found = [];
  let day;
  for (let time = Math.ceil(first / step) * step; time <= last; time += step) {
    const text = new Date(time).toISOString(), date = text.slice(0, 10);
    found.push([time, step >= DAY ? [date] : [text.slice(11, step < MINUTE ? 19 : 16), date === day ? "" : date]]);
    day = date;
  }
  return found;
}

function crowds(events, x) {
  const found = [];
  for (const event of events.toSorted((one, other) => one.ms - other.ms)) {
    if (found.length && x(event.ms) - x(found.at(-1)[0].ms) < MARK_WIDTH) found.at(-1).push(event);
    else found.push([event]);
  }
  return found;
}

// Its stem shows the share of each class.
function mark(crowd, cx, cy, ground, chosen) {
  const [{ id, kind, label, time }, alone] = [crowd[0], crowd.length === 1];
  const title = alone ? `Event ${id}: ${kind}, ${clockTime(time)} UTC` : `${crowd.length} events from ${clockTime(time)} UTC: zoom in`;
  const [stemTop, stemWidth] = alone ? [cy, 1.5] : [Math.min(cy + 7, ground), 8];
  let foot = ground;
  const stem = [...Map.groupBy(crowd, (event) => event.kind)].sort().map(([name, some]) => {
    const [y1, y2] = [foot, (foot -= ((ground - stemTop) * some.length) / crowd.length)];
    return shape("line", { x1: cx, x2: cx, y1, y2, stroke: colour(name), "stroke-width": stemWidth, opacity: 0.7 });
  });
  const box = (half, tall, more) => shape("rect", { x: cx - half, y: cy - tall / 2, width: 2 * half, height: tall, ...more });
  const count = crowd.length < 1000 ? crowd.length : `${Math.floor(crowd.length / 1000)}k`;
  const head = alone
    ? [box(5, 10, { class: "head", rx: label === "change" ? 0 : 5, fill: colour(kind) })]
    : [box(12, 15, { class: "head crowd", rx: 7 }), shape("text", { x: cx, y: cy + 4, "text-anchor": "middle" }, count)];
  const target = shape("rect", { x: cx - MARK_WIDTH / 2, y: 0, width: MARK_WIDTH, height: ground + 8, fill: "transparent" });
  const attributes = { class: chosen ? "chosen" : "", role: "button", tabindex: 0, "data-last": crowd.at(-1).id };
  return shape("g", attributes, shape("title", {}, title), target, ...stem, ...head);
}
