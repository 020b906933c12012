// Makes elements. Strings among their children only ever become text nodes.

import {fail} from "../app/state.js";

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.floor(100 * share)}%`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// The names whose values are true.
export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

// An event handler that shows whatever goes wrong.
export function reporting(action) {
  return async (event) => {
    try {
      await action(event);
    } catch (error) {
      fail(error);
    }
  };
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node[name] = reporting(value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const html = (name, attributes, ...children) => filled(document.createElement(name), attributes, children);
export const svg = (name, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

// Children that are in place stay. The focus and the scrolling pass to new elements with the old ones' `data-key`.
export function redraw(container, children) {
  const find = (key) => container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const focused = container.contains(document.activeElement) && document.activeElement.dataset.key;
  const scrolled = [...container.querySelectorAll(".scroll")].map((node) => [node.dataset.key, node.scrollLeft]);
  const wanted = new Set(children);
  for (const node of [...container.children]) if (!wanted.has(node)) node.remove();
  let next = container.firstChild;
  for (const node of children) {
    if (node === next) next = node.nextSibling;
    else container.insertBefore(node, next);
  }
  for (const [key, left] of scrolled) if (left) find(key)?.scrollTo({left});
  if (focused) find(focused)?.focus({preventScroll: true});
}

export function save(name, blob) {
  const link = html("a", {href: URL.createObjectURL(blob), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
