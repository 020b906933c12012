// Keeps the enhanced graph, which is the DEPS column, in step with corrections to the tree.

import {isRange, itemsOf, joined} from "./sentence.js";

export const baseOf = (label) => label.split(":", 1)[0];
export const hasArcs = (row) => row.deps.includes(":");

// Each is [head, label].
export const arcsOf = (row) => (hasArcs(row) ? itemsOf(row.deps).map((item) => item.split(/:(.*)/, 2)) : []);

export function withArcs(row, arcs) {
  const rank = (head) => head.split(".").reduce((sum, part, place) => sum + part / 1000 ** place, 0);
  const sorted = arcs.filter(([head]) => head && head !== row.id)
    .sort(([a, first], [b, second]) => rank(a) - rank(b) || (first > second) - (first < second));
  return {...row, deps: joined([...new Set(sorted.map((arc) => arc.join(":")))])};
}

// A word with another basic arc. Its enhanced copy of the old one, if it has such a copy, moves too.
export function attached(word, head, deprel) {
  const moved = {...word, head, deprel};
  if (head !== word.head) delete moved.confidence;
  if (!hasArcs(word)) return moved;
  return withArcs(moved, arcsOf(word).map(([from, label]) => {
    const isCopy = from === word.head && baseOf(label) === baseOf(word.deprel);
    return isCopy ? [head, deprel === word.deprel ? label : deprel] : [from, label];
  }));
}

// The rows of a tree, with the basic arcs that the graph needs in order to reach every node.
export function connected(rows) {
  const reached = new Set(["0"]), nodes = new Map(rows.filter((row) => !isRange(row)).map((row) => [row.id, row]));
  for (let lost = [...nodes.values()]; lost.length; lost = lost.filter((row) => !reached.has(row.id))) {
    const found = lost.filter((row) => arcsOf(row).some(([head]) => reached.has(head)));
    if (!found.length) {
      const word = lost.find((row) => reached.has(row.head)), row = word ?? lost[0];
      nodes.set(row.id, withArcs(row, [...arcsOf(row), word ? [word.head, word.deprel] : ["0", "root"]]));
      found.push(row);
    }
    for (const row of found) reached.add(row.id);
  }
  return rows.map((row) => nodes.get(row.id) ?? row);
}
