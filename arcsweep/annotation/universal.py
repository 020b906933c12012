"""The tags and the relations of Universal Dependencies."""

_TAGS = "ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X"
_RELATIONS = """
    acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl fixed
    flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum root vocative xcomp
"""

UNIVERSAL_TAGS = frozenset(_TAGS.split())
UNIVERSAL_RELATIONS = frozenset(_RELATIONS.split())
