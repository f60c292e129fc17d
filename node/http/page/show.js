// Elements and numbers. Text is only ever appended as text, never parsed as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child));
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// Touches only what differs, so that a selection, the focus and a click under way all survive.
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(child);
    else if (!old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child);
    else update(old, [...child.childNodes]);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

const HUES = 6;
export const hue = (index) => `hue${index % HUES}`;

const digits = (value) => String(value >= 100 ? Math.round(value) : Number(value.toPrecision(2 + (value >= 1))));

function scaled(value, base, units) {
  let step = 0;
  for (; value >= 1000 && step < units.length - 1; step++) value /= base;
  return digits(value) + units[step];
}

export const count = (value) => scaled(value, 1000, ["", "k", "M", "G"]);
export const perSecond = (value) => `${count(value >= 10 ? Math.round(value) : Math.round(value * 10) / 10)}/s`;
export const bytes = (value) => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]);
export const percent = (value) => `${digits(value * 100)}%`;
export const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function duration(seconds) {
  if (seconds < 1) return `${digits(seconds * 1000)} ms`;
  if (seconds < 120) return `${digits(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}
