// Keeps the open document and the user's choices in the browser. Each tab has its own draft.

import {packed, unpacked} from "../logic/document.js";
import {fail, state, watch} from "./state.js";

const SAVED = "text doc unsaved model compare view zoom order hideAgreeing correcting page";
const MOST_DRAFTS = 10;

function done(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

function report(error) {
  fail(new Error(`This browser cannot keep a draft, so download your work before you leave. ${error?.message ?? ""}`));
}

// The key to read this tab's draft from, and the key to save it under. A duplicated tab gets a copy of the session
// storage of one that is still open, and must not write over that one's draft.
function keysOfTab() {
  const before = sessionStorage.tab, markOpen = () => sessionStorage.isOpen = true;
  if (!before || sessionStorage.isOpen) sessionStorage.tab = Math.random();
  markOpen();
  addEventListener("pageshow", markOpen);
  addEventListener("pagehide", () => sessionStorage.removeItem("isOpen"));
  return [before, sessionStorage.tab];
}

async function restore() {
  const [before, tab] = keysOfTab(), opening = indexedDB.open("arcsweep", 1);
  opening.onupgradeneeded = () => opening.result.createObjectStore("drafts").createIndex("time", "time");
  const database = await done(opening);
  const drafts = () => database.transaction("drafts", "readwrite").objectStore("drafts");
  const tabs = await done(drafts().index("time").getAllKeys());
  const draft = tabs.length ? await done(drafts().get(tabs.includes(before) ? before : tabs.at(-1))) : null;
  for (const old of tabs.slice(0, -MOST_DRAFTS)) if (old !== tab) drafts().delete(old);
  if (draft) Object.assign(state, draft.values, {doc: draft.values.doc && unpacked(draft.values.doc)});

  watch(SAVED, () => {
    const values = Object.fromEntries(SAVED.split(" ").map((key) => [key, state[key]])), store = drafts();
    store.put({time: Date.now(), values: {...values, doc: state.doc && packed(state.doc)}}, tab);
    store.transaction.onabort = () => report(store.transaction.error);
    store.transaction.commit();
  });
}

// Puts this tab's draft in the state, or in a new tab the latest one. From then on, every change is saved.
export const keepDraft = () => restore().catch(report);
