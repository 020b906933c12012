// Undo and redo. Each function gives the new {doc, selected, past, future}, or nothing if there is no such step.

const STEPS = 500;

export function committed({doc, selected, past}, next) {
  return {doc: next, selected, past: [...past.slice(1 - STEPS), {doc, selected}], future: []};
}

export function undone({doc, selected, past, future}) {
  return past.length ? {...past.at(-1), past: past.slice(0, -1), future: [{doc, selected}, ...future]} : null;
}

export function redone({doc, selected, past, future}) {
  return future.length ? {...future[0], past: [...past, {doc, selected}], future: future.slice(1)} : null;
}
