// Where a tree's words and arcs go, from left to right. Gap i lies between the words at the indices i and i + 1.

const WORD_GAP = 12;  // The least number of pixels between two words.
const LABEL_ROOM = 20;  // An arc is at least this many pixels longer than its label.
const EDGE_MARGIN = 2;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Returns an {index, from, to} for each arc between two words, the shortest first.
// These are the indices of its dependent, of its left end and of its right end.
function spansOf(words) {
  const spans = [];
  for (const [index, word] of words.entries()) {
    const head = word.head - 1;
    if (words[head] && head !== index) spans.push({index, from: Math.min(index, head), to: Math.max(index, head)});
  }
  const lengthOf = (span) => span.to - span.from;
  return spans.sort((first, second) => lengthOf(first) - lengthOf(second));
}

// Returns `levels`, a map from a word's index to the height of its arc, and the `top`, where the root's arrow starts.
// Each arc runs one level above the shorter arcs that it overlaps.
export function levelsOf(words) {
  const tallestOverGap = words.map(() => 0);
  const levels = new Map();
  for (const {index, from, to} of spansOf(words)) {
    const level = 1 + Math.max(...tallestOverGap.slice(from, to));
    levels.set(index, level);
    tallestOverGap.fill(level, from, to);
  }
  return {levels, top: 1 + Math.max(...tallestOverGap)};
}

// Returns the `centres` of the words and the whole `width`, which suit all these trees of the same words.
// `wordWidth` and `labelWidth` take a word. A long label widens only the gaps under its own arc.
export function columnsOf(trees, wordWidth, labelWidth) {
  const widest = (measure, index) => Math.max(...trees.map((words) => measure(words.at(index))));
  const widths = trees[0].map((_, index) => WORD_GAP + widest(wordWidth, index));
  // Each is the distance from one word's centre to the next one's.
  const gaps = widths.slice(1).map((width, index) => (widths[index] + width) / 2);
  for (const words of trees) {
    for (const {index, from, to} of spansOf(words)) {
      const shortfall = labelWidth(words[index]) + LABEL_ROOM - sum(gaps.slice(from, to));
      if (shortfall <= 0) continue;
      for (let gap = from; gap < to; gap += 1) gaps[gap] += shortfall / (to - from);
    }
  }

  const marginAt = (index) => Math.max(widths.at(index), widest(labelWidth, index)) / 2 + EDGE_MARGIN;
  const centres = [marginAt(0)];
  for (const gap of gaps) centres.push(centres.at(-1) + gap);
  return {centres, width: Math.ceil(centres.at(-1) + marginAt(-1))};
}
