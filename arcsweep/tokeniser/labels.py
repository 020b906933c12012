"""The labels that say what starts at each character of a text. The first three are the word classifier's classes."""

NOTHING = 0  # The character goes on with whatever came before it.
WORD = 1  # A second or later word of a multiword token starts here.
TOKEN = 2  # A token starts here.
SENTENCE = 3  # The first token of a sentence starts here.
GAP = 4  # A run of spaces starts here.
JOINED = 5  # The character follows a gap, but goes on with the word before that gap.
MENDED = 6  # The same, but the gap is where a line end broke the word, and is no part of its form.
READING = 7  # No character has this label. It marks the words of a token that they do not spell, as in French "du".
