// A correction is pending while its text is only in a field, or while its head is still to be picked. Nothing else can
// be done until it is made or cancelled, or the old value would be checked or downloaded in its place.

import {change, fail, state} from "../app/state.js";
import {byId} from "./dom.js";
import {confirmTyped} from "./fields.js";
import {focusSelected} from "./list.js";

export function cancelPending() {
  change({typed: null, picking: null, message: null, selected: state.picking ?? state.selected});
  focusSelected();
}

// Makes the pending correction, or throws the reason why it cannot be made yet.
export function settlePending() {
  confirmTyped();
  if (state.picking) throw new Error("Choose the head first: click it, or move to it and press Enter.");
}

// Returns whether an event would leave the pending correction for something else.
function leavesPending({type, target}) {
  if (!(target instanceof Element) || target.closest("#cancel, #dismiss")) return false;
  if (type === "drop" && (state.typed || state.picking)) return true;
  if (state.typed) return !byId(state.typed.field).closest("label, form").contains(target);
  // On the way to a head, the user may move the focus, click words, or close the panel to give up.
  const isPress = type === "mousedown" || type === "click";
  const isOnOtherControl = Boolean(target.closest("button:not(.word, #close), input, select, textarea"));
  return Boolean(state.picking) && isPress && isOnOtherControl;
}

function guard(event) {
  if (!leavesPending(event)) return;
  try {
    settlePending();
  } catch (error) {
    event.preventDefault();
    event.stopImmediatePropagation();
    fail(error);
    if (state.typed) byId(state.typed.field).focus();
  }
}

// The guard sees each event before any control does, so no button has to remember to ask.
export function guardPending() {
  for (const type of ["mousedown", "click", "focusin", "change", "drop"]) {
    addEventListener(type, guard, {capture: true});
  }
  addEventListener("beforeunload", (event) => {
    if (state.typed) event.preventDefault();
  });
  byId("cancel").onmousedown = (event) => event.preventDefault();  // Leaving the field would confirm its text.
  byId("cancel").onclick = cancelPending;
}
