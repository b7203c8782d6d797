// The events, as a timeline and as a table.

import { $, clockTime, colour, dot, element, seconds, shape } from "./elements.js";

const MINUTE = 60e3;
const TICKS = [1 / 6, 0.5, 1, 2, 5, 10, 30, 60, 120, 360, 720, 1440, 2880, 10080, 43200, 525600].map((n) => n * MINUTE);
const [LEFT, RIGHT, TOP, BOTTOM] = [48, 16, 10, 20];

export function showEvents(events, chosen, choose) {
  const counts = new Map();
  for (const { label } of events) counts.set(label, (counts.get(label) ?? 0) + 1);
  $("legend").replaceChildren(...[...counts].map(([name, n]) => element("span", {}, dot(name), `${n} ${name}`)));
  $("log").hidden = !events.length;
  $("events").replaceChildren(...events.map((event) => row(event, event.id === chosen, choose)));
  $("timeline").replaceChildren(...(events.length ? chart(events, chosen, choose) : [nothingYet()]));
}

function nothingYet() {
  return shape("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No events yet. jamwatch monitor finds them.");
}

function chart(events, chosen, choose) {
  const { width, height } = $("timeline").getBoundingClientRect();
  const times = events.map((event) => Date.parse(event.time));
  const margin = Math.max((Math.max(...times) - Math.min(...times)) * 0.03, MINUTE);
  const [first, last] = [Math.min(...times) - margin, Math.max(...times) + margin];
  const top = Math.max(20, Math.ceil(Math.max(...events.map((event) => event.peak_jnr_db ?? 0)) / 20) * 20);
  const x = (time) => LEFT + ((time - first) / (last - first)) * (width - LEFT - RIGHT);
  const y = (jnr) => TOP + ((top - Math.max(jnr ?? -10, -10)) / (top + 10)) * (height - TOP - BOTTOM);

  const parts = [shape("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(null), y2: y(null) })];
  for (const jnr of [0, top / 2, top]) {
    parts.push(shape("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(jnr), y2: y(jnr), opacity: 0.5 }));
    parts.push(shape("text", { x: LEFT - 6, y: y(jnr) + 4, "text-anchor": "end" }, `${jnr} dB`));
  }
  const tick = TICKS.find((step) => (last - first) / step < width / 100) ?? last - first;
  for (let time = Math.ceil(first / tick) * tick; time < last; time += tick) {
    const text = new Date(time).toISOString();
    const name = time % (1440 * MINUTE) ? text.slice(11, tick < MINUTE ? 19 : 16) : text.slice(0, 10);
    parts.push(shape("text", { x: x(time), y: height - 4, "text-anchor": "middle" }, name));
  }
  const marks = events.map((event, index) => {
    const [cx, cy, paint] = [x(times[index]), y(event.peak_jnr_db), colour(event.label)];
    const mark = shape(
      "g", { class: event.id === chosen ? "chosen" : "" },
      shape("title", {}, `Event ${event.id}: ${event.label}, ${clockTime(event.time)} UTC`),
      shape("line", { x1: cx, x2: cx, y1: y(null), y2: cy, stroke: paint, opacity: 0.6 }),
      shape("circle", { cx, cy, r: 4.5, fill: paint }),
    );
    return Object.assign(mark, { onclick: () => choose(event.id) });
  });
  return [...parts, ...marks.reverse()];
}

function row(event, chosen, choose) {
  const known = (value, show) => (value === null ? "–" : show(value));
  const megahertz = (hertz) => `${(hertz / 1e6).toFixed(2)} MHz`;
  const cells = [
    [event.id],
    [event.start_utc ? clockTime(event.start_utc) : `logged ${clockTime(event.time)}`],
    [dot(event.label), event.label],
    [`${Math.round(100 * event.confidence)} %`],
    [seconds(event.duration_s) + (event.ongoing ? " so far" : "")],
    [known(event.peak_jnr_db, (jnr) => `${Math.round(jnr)} dB`)],
    [known(event.center_hz ?? event.offset_hz, megahertz)],
    [known(event.bandwidth_hz, megahertz)],
    [known(event.sweep_period_s, seconds)],
    [event.file],
  ];
  const properties = { className: chosen ? "chosen" : "", onclick: () => choose(event.id) };
  return element("tr", properties, ...cells.map((content) => element("td", {}, ...content)));
}
