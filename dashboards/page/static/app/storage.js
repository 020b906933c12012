// Stores drafts in the browser's database, which all of its tabs share.
//
// A draft is a small `summary` and a packed `doc`, and is never changed. Each save adds one with a new id, and in the
// same transaction deletes the one that it continues. So no tab can write over another's work: if two continue the
// same draft, there are then two. A draft that the browser cannot store stays in this tab's memory.

const FORMAT = 2;  // Every key starts with this number. The keys of format 1 are plain strings.
const CHOICES_KEY = [FORMAT, "choices"];
const summaryKey = (id) => [FORMAT, "summary", id];
const docKey = (id) => [FORMAT, "doc", id];
const ALL_SUMMARIES = IDBKeyRange.bound(summaryKey(""), summaryKey([]));  // An array sorts after every string.

// The drafts that are being written, or that the browser refused, by id. Each is {summary, doc, obsolete, fault}.
const unstored = new Map();
const otherTabs = new BroadcastChannel("arcsweep drafts");
let database = null;
let openingFault = null;  // The reason why there is no database.
let onChange = () => {};

const keysOf = (id) => [summaryKey(id), docKey(id)];

// Makes the requests of `act` in one transaction, and resolves to the result of the request that it returns.
function transact(mode, act) {
  return new Promise((resolve, reject) => {
    if (!database) throw openingFault;
    const transaction = database.transaction("drafts", mode);
    const request = act(transaction.objectStore("drafts"));
    transaction.oncomplete = () => resolve(request?.result);
    transaction.onabort = () => reject(transaction.error ?? new Error("The browser gave no reason."));
    transaction.commit();  // It does not wait, since the tab may be about to close.
  });
}

// Resolves to undefined in a browser that blocks storage.
const read = async (act) => (database ? transact("readonly", act) : undefined);

function deleteKeys(keys) {
  return transact("readwrite", (store) => keys.forEach((key) => store.delete(key)));
}

function announce() {
  otherTabs.postMessage("changed");
  onChange();
}

// `listener` is called whenever the drafts may have changed, in this tab or in another.
export async function openStorage(listener) {
  onChange = listener;
  otherTabs.onmessage = () => {
    retryRefused();
    onChange();
  };
  try {
    database = await new Promise((resolve, reject) => {
      const opening = indexedDB.open("arcsweep", 1);
      opening.onupgradeneeded = () => opening.result.createObjectStore("drafts").createIndex("time", "time");
      opening.onsuccess = () => resolve(opening.result);
      opening.onerror = () => reject(opening.error);
    });
  } catch (error) {
    openingFault = error;
  }
}

// Returns the summaries of all drafts, the latest first.
export async function listSummaries() {
  const inMemory = [...unstored.values()];
  const obsolete = new Set(inMemory.flatMap((draft) => draft.obsolete).map(String));
  const stored = await read((store) => store.getAll(ALL_SUMMARIES)) ?? [];
  const current = stored.filter(({id}) => !obsolete.has(String(summaryKey(id))));
  const summaries = [...current, ...inMemory.map((draft) => draft.summary)];
  const distinct = new Map(summaries.map((summary) => [summary.id, summary]));
  return [...distinct.values()].sort((first, second) => second.savedAt - first.savedAt);
}

export async function readDoc(id) {
  return unstored.get(id)?.doc ?? read((store) => store.get(docKey(id)));
}

// Deletes the drafts that hold no unsaved work, but for the latest `spared` of them.
export async function deleteSaved(spared) {
  const summaries = await listSummaries();
  const saved = summaries.filter((summary) => !summary.unsaved).slice(spared);
  if (database && saved.length) await deleteKeys(saved.flatMap((summary) => keysOf(summary.id)));
}

// Writes a draft and deletes what it replaces. A draft that a later one has replaced meanwhile is not written.
async function put({summary, doc, obsolete}) {
  if (!unstored.has(summary.id)) return;
  await transact("readwrite", (store) => {
    for (const key of obsolete) store.delete(key);
    store.put(doc, docKey(summary.id));
    store.put(summary, summaryKey(summary.id));
  });
}

// If storage is full, unsaved work takes the place of documents that can be opened again.
async function putMakingRoom(draft) {
  try {
    await put(draft);
  } catch (error) {
    if (error.name !== "QuotaExceededError" || !draft.summary.unsaved) throw error;
    await deleteSaved(0);
    await put(draft);
  }
}

// Stores a draft and tells the other tabs, or else keeps it in memory with the reason as its `fault`.
async function write(draft) {
  try {
    await putMakingRoom(draft);
    unstored.delete(draft.summary.id);
    announce();
  } catch (error) {
    draft.fault = error.message || error.name;
    onChange();
  }
}

const refusedDrafts = () => [...unstored.values()].filter((draft) => draft.fault && draft.summary.unsaved);
const retryRefused = () => refusedDrafts().forEach(write);

// Gives up a draft, and returns the keys to delete: its own, and those that it was to replace if it was never stored.
export function retire(id) {
  const inherited = unstored.get(id)?.obsolete ?? [];
  unstored.delete(id);
  return [...inherited, ...keysOf(id)];
}

// Stores a draft in place of whatever has the `obsolete` keys.
export function saveDraft(summary, doc, obsolete) {
  const draft = {summary, doc, obsolete};
  unstored.set(summary.id, draft);
  return write(draft);
}

export async function deleteDraft(id) {
  const keys = retire(id);
  if (database) await deleteKeys(keys);
  retryRefused();
  announce();
}

export const holdsUnstoredWork = () => [...unstored.values()].some((draft) => draft.summary.unsaved);
export const storageFault = () => refusedDrafts()[0]?.fault ?? "";

// These are the latest choices of any tab, from which a new tab starts.
export const readChoices = () => read((store) => store.get(CHOICES_KEY));
export const saveChoices = (choices) => transact("readwrite", (store) => store.put(choices, CHOICES_KEY));

// Returns the drafts of format 1, each as {key, time, values}, the earliest first.
// Only they are in the index of times.
export async function readFormat1() {
  const keys = await read((store) => store.index("time").getAllKeys()) ?? [];
  const records = await Promise.all(keys.map(async (key) => {
    const record = await read((store) => store.get(key));
    return {key, ...record};
  }));
  return records.filter((record) => record.values);
}

export const deleteFormat1 = (key) => deleteKeys([key]);
