// Small helpers for building the page. Users' text only ever becomes text nodes and attributes.

/** A new element. `spec` is "tag.class.class"; a function among `attributes` is a listener. */
function el(spec, attributes = {}, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

/** Replace an element's children. Lists are flattened, and false and null are left out. */
function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

function button(spec, label, click, attributes = {}) {
  return el(spec, { type: "button", click, ...attributes }, label);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

const number = (count) => count.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;

/** Seconds as 1:05.2. */
function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** A file's name, with the page or the moment. */
function placeOf(source, hit) {
  if (source.page) return `${source.name}, page ${source.page}`;
  return hit?.time == null ? source.name : `${source.name}, at ${clock(hit.time)}`;
}
