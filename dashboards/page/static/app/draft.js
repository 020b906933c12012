// Keeps every document that is opened as a draft, and each tab's choices, so that no correction is lost with its tab.

import {isAsOpened, isFile, packed, unpacked} from "../logic/document.js";
import {tidy} from "../logic/sentence.js";
import {fromFormat1} from "../logic/upgrade.js";
import {showForCorrecting} from "./session.js";
import {change, fail, state, watch} from "./state.js";
import * as storage from "./storage.js";

const CHOICES = ["text", "model", "compare", "view", "zoom", "order", "hideAgreeing", "correcting", "page"];
const MOST_SAVED_DRAFTS = 10;  // Of those with nothing left to download. The others stay, however many they are.
const TITLE_LENGTH = 60;

// The summary that this tab last read or wrote of each document, by the `original` that all its versions share.
const ownSummaries = new WeakMap();
let justRead = null;  // A document that is about to be shown, and needs no saving until it changes.
let previous = null;  // The summary that this tab wrote last.

const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const openSummary = () => (state.doc && ownSummaries.get(state.doc.original)) ?? null;
const isCorrected = (summary) => summary.unsaved || summary.changed > 0;
const choicesIn = (values) => Object.fromEntries(CHOICES.map((key) => [key, values[key]]));

function titleOf(doc) {
  if (isFile(doc)) return doc.name;
  const characters = [...tidy(doc.text.slice(0, 10 * TITLE_LENGTH))];
  return `“${characters.slice(0, TITLE_LENGTH).join("")}${characters.length > TITLE_LENGTH ? "…" : ""}”`;
}

// `lineage` is the same for all the drafts that come from one opening of a file or a text.
function summaryOf(doc, unsaved, lineage = newId()) {
  const changed = doc.sentences.filter((sentence) => !isAsOpened(doc, sentence)).length;
  const sentences = doc.sentences.length;
  return {id: newId(), lineage, unsaved, savedAt: Date.now(), title: titleOf(doc), sentences, changed};
}

// Those that were downloaded are listed too, since a page is not told if the user cancels a download.
async function listDrafts() {
  const summaries = await storage.listSummaries();
  const others = summaries.filter((summary) => isCorrected(summary) && summary.id !== openSummary()?.id);
  const isSame = JSON.stringify(others) === JSON.stringify(state.drafts);
  // A fault stays in view while the next save is tried.
  const storageFault = storage.holdsUnstoredWork() ? storage.storageFault() || state.storageFault : "";
  change({drafts: isSame ? state.drafts : others, storageFault});
}

// Choices are no work of the user's, so a browser that cannot store them is not worth a message.
function saveChoices() {
  const choices = {values: choicesIn(state), draft: openSummary()};
  storage.saveChoices(choices).catch(() => {});
  try {
    sessionStorage.removeItem("choices");
    sessionStorage.setItem("choices", JSON.stringify(choices));
  } catch {
    // After a reload, the tab will start as a new one does.
  }
}

// The open document replaces its own earlier draft. One that the tab has left goes too, if it was never corrected.
function saveDocument() {
  const {doc, unsaved} = state;
  if (doc && doc !== justRead) {
    const earlier = openSummary(), summary = summaryOf(doc, unsaved, earlier?.lineage);
    const obsolete = earlier ? storage.retire(earlier.id) : [];
    if (previous && !isCorrected(previous)) obsolete.push(...storage.retire(previous.id));
    storage.saveDraft(summary, packed(doc), obsolete);
    ownSummaries.set(doc.original, summary);
    previous = summary;
  }
  justRead = null;
  saveChoices();
  listDrafts().catch(fail);
}

async function readDraft(summary) {
  const stored = await storage.readDoc(summary.id);
  if (!stored) throw new Error(`Another tab has just changed or discarded the draft of ${summary.title}.`);
  justRead = unpacked(stored);
  ownSummaries.set(justRead.original, summary);
  return justRead;
}

export async function reopen(summary) {
  showForCorrecting(await readDraft(summary), summary.unsaved);
}

export const discard = (summary) => storage.deleteDraft(summary.id);

// Rewrites the drafts of format 1, in which each tab had one record. Gives the choices in them, by their tabs.
async function upgradeDrafts() {
  const choicesByTab = new Map();
  for (const {key, time, values} of await storage.readFormat1()) {
    let summary = null;
    if (values.doc) {
      const doc = fromFormat1(values.doc);
      // Two tabs that upgrade at once make the same id.
      summary = {...summaryOf(doc, values.unsaved, key), id: `${key} ${time}`, savedAt: time};
      await storage.saveDraft(summary, packed(doc), [key]);
    } else {
      await storage.deleteFormat1(key);
    }
    choicesByTab.set(key, {values: choicesIn(values), draft: summary});
  }
  return choicesByTab;
}

function fromSession(key) {
  try {
    return sessionStorage.getItem(key);
  } catch {
    return null;  // The browser blocks storage.
  }
}

// A tab goes back to its own draft, and a new tab starts from the one that was used last. If another tab has gone on
// with that draft, the latest version of it is opened.
async function restore() {
  const upgraded = await upgradeDrafts();
  const own = JSON.parse(fromSession("choices")) ?? upgraded.get(fromSession("tab"));
  const choices = own ?? await storage.readChoices() ?? [...upgraded.values()].at(-1);
  if (!choices) return;
  Object.assign(state, choices.values);
  const versions = (await storage.listSummaries()).filter((summary) => summary.lineage === choices.draft?.lineage);
  const summary = versions.find((version) => version.id === choices.draft.id) ?? versions[0];
  if (summary) Object.assign(state, {doc: await readDraft(summary), unsaved: summary.unsaved});
  await storage.deleteSaved(MOST_SAVED_DRAFTS);
}

// Puts the tab's draft in the state. From then on, every change is saved.
export async function keepDraft() {
  await storage.openStorage(() => listDrafts().catch(fail));
  await restore().catch(fail);
  watch("doc unsaved", saveDocument, {draws: false});
  watch(CHOICES.join(" "), saveChoices, {draws: false});
  addEventListener("beforeunload", (event) => {
    if (storage.holdsUnstoredWork()) event.preventDefault();
  });
}
