// Names come from users' files, so they enter the page as text nodes and never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function shape(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const COLOURS = new Map([
  ["none", "#8791a7"], ["unknown", "#ff5d73"], ["chirp", "#5cb3ff"], ["hopper", "#ffd166"], ["modulated", "#b79cff"],
  ["multitone", "#4fd8c4"], ["pulsed", "#ff9d5c"], ["noise", "#a8d86b"],
]);

export function colour(name) {
  const hue = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  return COLOURS.get(name) ?? `hsl(${hue} 80% 78%)`;
}

export function dot(name) {
  const node = element("span", { className: "dot" });
  node.style.background = colour(name);
  return node;
}

export function seconds(value) {
  const [scale, unit] = value >= 1 ? [1, "s"] : value >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${Number((value * scale).toPrecision(3))} ${unit}`;
}

export const clockTime = (text) => text.slice(0, 19).replace("T", " ");
