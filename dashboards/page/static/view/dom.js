// Makes elements. Strings among their children only ever become text nodes.

import {fail} from "../app/state.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const DOWNLOAD_MILLISECONDS = 60_000;  // How long a download's address stays valid.

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.floor(100 * share)}%`;

// Returns a phrase such as "1 sentence" or "1,200 sentences".
export const counted = (count, noun) => (count === 1 ? `1 ${noun}` : `${count.toLocaleString("en")} ${noun}s`);

// Returns the value of a class attribute that has the names whose values are true.
export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

// Returns the facts on one line, without those that are empty or false.
export const joinFacts = (facts) => facts.filter(Boolean).join(" · ");

// Returns an event handler that shows the user whatever `action` throws.
export function reporting(action) {
  return async (event) => {
    try {
      await action(event);
    } catch (error) {
      fail(error);
    }
  };
}

// An attribute whose value is a function becomes an event handler. Children that are empty or false are left out.
function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = reporting(value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function html(name, attributes, ...children) {
  return fillElement(document.createElement(name), attributes, children);
}

export function svg(name, attributes, ...children) {
  return fillElement(document.createElementNS(SVG_NAMESPACE, name), attributes, children);
}

// Gives a container these children, without touching those that are in place already.
function updateChildren(container, children) {
  const wanted = new Set(children);
  for (const child of [...container.children]) {
    if (!wanted.has(child)) child.remove();
  }
  let next = container.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else container.insertBefore(child, next);
  }
}

// Gives a container these children. The focus and the scrolling pass to new elements with the old ones' `data-key`.
export function redraw(container, children) {
  const focusedKey = container.contains(document.activeElement) ? document.activeElement.dataset.key : null;
  const scrolling = [...container.querySelectorAll(".scroll")].map((box) => [box.dataset.key, box.scrollLeft]);
  updateChildren(container, children);

  const byKey = (key) => container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  for (const [key, left] of scrolling) {
    if (left) byKey(key)?.scrollTo({left});
  }
  if (focusedKey) byKey(focusedKey)?.focus({preventScroll: true});
}

// Has the browser download a file.
export function saveFile(name, blob) {
  const link = html("a", {href: URL.createObjectURL(blob), download: name});
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), DOWNLOAD_MILLISECONDS);
}
