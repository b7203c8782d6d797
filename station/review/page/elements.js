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
  ["multitone", "#4fd8c4"], ["pulsed", "#ff9d5c"], ["noise", "#a8d86b"], ["interference", "#f08cd0"], ["change", "#e8eaf0"],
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

// What has not changed stays in place, so that a refresh takes neither the focus nor a click that has begun.
export function replace(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index], focused = old?.contains(document.activeElement);
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
    if (focused && child.isConnected) (child.querySelector("button") ?? child).focus({ preventScroll: true });
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

// The second click of a double click would land on whatever the first has put there.
export const once = (action) => (event) => {
  if (event.detail <= 1) action();
};
