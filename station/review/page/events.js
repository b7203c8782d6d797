// The events that pass the filter, as a timeline and as a table.

import { $, clockTime, dot, element, once, replace, seconds } from "./elements.js";
import { showNoTimeline, showTimeline } from "./timeline.js";

const ROWS = 25;
const [SECOND, MINUTE] = [1e3, 60e3];
const view = { span: null, kind: "", page: 0 }; // A span of null follows all events.
let known = { events: [], chosen: null, open: null };

// An event's `kind` is what people say it was, and until they have, what the model says.
export function showEvents(events, verdicts, chosen, open) {
  const more = ({ id, time, label }) => ({ ms: Date.parse(time), verdict: verdicts[id], kind: verdicts[id] ?? label });
  known = { events: events.map((event) => ({ ...event, ...more(event) })).sort((one, other) => other.ms - one.ms), chosen, open };
  show();
}

function look(changes) {
  Object.assign(view, { page: 0 }, changes);
  show();
}

// In whole seconds, with a margin. `events` are in the order of time, either way.
function spanOf(events, leastMargin) {
  const [first, last] = [events[0].ms, events.at(-1).ms].sort((one, other) => one - other);
  const margin = Math.max((last - first) * 0.02, leastMargin);
  return [Math.floor((first - margin) / SECOND) * SECOND, Math.ceil((last + margin) / SECOND) * SECOND];
}

const span = () => view.span ?? spanOf(known.events, MINUTE);
const choose = (crowd) => (crowd.length === 1 ? known.open(crowd[0].id) : look({ span: spanOf(crowd, SECOND) }));

function show() {
  const { events, chosen } = known;
  $("log").hidden = !events.length;
  $("filter").classList.toggle("idle", !events.length);
  if (!events.length) return showNoTimeline("No events yet. jamwatch monitor finds them.");
  const [first, last] = span();
  const within = events.filter(({ ms }) => first <= ms && ms <= last);
  const passing = within.filter(({ kind }) => !view.kind || kind === view.kind);

  $("count").textContent = passing.length < events.length ? `${passing.length} of ${events.length}` : events.length;
  const counts = [...Map.groupBy(within, ({ kind }) => kind)].sort();
  replace($("legend"), counts.map(([kind, some]) => element("span", {}, dot(kind), `${some.length} ${kind}`)));
  const kinds = [...new Set(["", view.kind, ...events.map(({ kind }) => kind)])].sort();
  replace($("kind"), kinds.map((kind) => element("option", { value: kind }, kind || "all")));
  $("kind").value = view.kind;
  for (const [field, ms] of [[$("since"), first], [$("until"), last]]) {
    if (field !== document.activeElement) field.valueAsNumber = ms;
  }
  if (passing.length) showTimeline(passing, [first, last], chosen, choose);
  else showNoTimeline("No events pass this filter.");

  view.page = Math.max(Math.min(view.page, Math.ceil(passing.length / ROWS) - 1), 0);
  const [start, end] = [view.page * ROWS, Math.min((view.page + 1) * ROWS, passing.length)];
  replace($("events"), passing.slice(start, end).map(row));
  $("pages").hidden = passing.length <= ROWS;
  $("rows").textContent = `${start + 1} to ${end} of ${passing.length}`;
  $("newer").ariaDisabled = !start;
  $("older").ariaDisabled = end === passing.length;
}

function row(event) {
  const measured = (value, show) => (value === null ? "–" : show(value));
  const megahertz = (hertz) => `${(hertz / 1e6).toFixed(2)} MHz`;
  const number = (content) => element("td", {}, content);
  const text = (...content) => element("td", { className: "text" }, ...content);
  const change = event.label === "change";
  return element(
    "tr", { className: event.id === known.chosen ? "chosen" : "", onclick: once(() => known.open(event.id)) },
    number(element("button", { ariaLabel: `Open event ${event.id}` }, event.id)),
    text(event.start_utc ? clockTime(event.start_utc) : `logged ${clockTime(event.time)}`),
    text(dot(event.label), change ? "change (of the receiver)" : event.label),
    event.verdict ? text(dot(event.verdict), event.verdict) : text("–"),
    number(change ? "–" : `${Math.round(100 * event.confidence)} %`),
    number(seconds(event.duration_s) + (event.ongoing ? " so far" : "")),
    number(measured(event.peak_jnr_db, (jnr) => `${Math.round(jnr)} dB`)),
    number(measured(event.center_hz ?? event.offset_hz, megahertz)),
    number(measured(event.bandwidth_hz, megahertz)),
    number(measured(event.sweep_period_s, seconds)),
    Object.assign(text(event.file), { title: event.file }),
  );
}

$("since").onchange = $("until").onchange = () => {
  const typed = [$("since").valueAsNumber, $("until").valueAsNumber];
  if (!typed.some(Number.isNaN)) look({ span: typed });
};
$("kind").onchange = () => look({ kind: $("kind").value });
$("all").onclick = () => look({ span: null, kind: "" });
$("wider").onclick = () => {
  const [[first, last], [earliest, latest]] = [span(), spanOf(known.events, MINUTE)];
  const wider = [Math.max(first - 2 * (last - first), earliest), Math.min(last + 2 * (last - first), latest)];
  look({ span: wider[0] < wider[1] && wider[1] - wider[0] < latest - earliest ? wider : null });
};
$("newer").onclick = () => look({ page: view.page - 1 });
$("older").onclick = () => look({ page: view.page + 1 });
addEventListener("resize", show);
