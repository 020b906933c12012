// Undo and redo. Each function takes the state, and returns its new {doc, selected, past, future}.
// `past` and `future` are lists of {doc, selected}, from the earliest to the latest.

const MOST_STEPS = 500;

export function afterEdit({doc, selected, past}, editedDoc) {
  const kept = past.slice(-(MOST_STEPS - 1));
  return {doc: editedDoc, selected, past: [...kept, {doc, selected}], future: []};
}

// Returns null if there is nothing to undo.
export function afterUndo({doc, selected, past, future}) {
  if (!past.length) return null;
  return {...past.at(-1), past: past.slice(0, -1), future: [{doc, selected}, ...future]};
}

// Returns null if there is nothing to redo.
export function afterRedo({doc, selected, past, future}) {
  if (!future.length) return null;
  return {...future[0], past: [...past, {doc, selected}], future: future.slice(1)};
}
