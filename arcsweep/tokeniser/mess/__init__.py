"""Makes from a treebank the kinds of text that it lacks, so that the tokeniser can learn them.

`passages` rewrites runs of sentences, with changes to their `wording` and their `layout` that follow the treebank's
`conventions`. `broken_words` gives the halves of words that a line end might part.
"""
