// Model-written sentences for the tests of the page's logic. In `table`, spaces part cells and ~ is a space in one.

export const table = (text) => text.replace(/^ +/gm, "").replace(/^[^#\n].*/gm,
  (line) => line.replace(/ +/g, "\t").replaceAll("~", " ")).trimStart() + "\n";

export const PLAIN = table(`
  # newdoc id = mail
  # sent_id = a
  # text = We don't need it, Zoë.
  # note = keep me
  1 We we PRON PRP Case=Nom|Number=Plur 4 nsubj _ _
  2-3 don't _ _ _ _ _ _ _ _
  2 do do AUX VBP _ 4 aux _ _
  3 n't not PART RB _ 4 advmod _ _
  4 need need VERB VB VerbForm=Inf 0 root _ Gloss=want
  5 it it PRON PRP _ 4 obj _ SpaceAfter=No
  6 , , PUNCT , _ 7 punct _ _
  7 Zoë Zoë PROPN NNP _ 4 vocative _ SpaceAfter=No
  8 . . PUNCT . _ 4 punct _ _

  # newpar
  # sent_id = b
  # text = Il vend 10 000 livres au marché
  # source = shop
  1 Il il PRON _ _ 2 nsubj _ _
  2 vend vendre VERB _ _ 0 root _ _
  3 10~000 10~000 NUM _ _ 4 nummod _ _
  4 livres livre NOUN _ _ 2 obj _ _
  5-6 au _ _ _ _ _ _ _ _
  5 à à ADP _ _ 7 case _ _
  6 le le DET _ _ 7 det _ _
  7 marché marché NOUN _ _ 2 obl _ _
`);

export const ENHANCED = table(`
  # sent_id = gap
  # text = Ana chose tea and Bo juice.
  1 Ana Ana PROPN _ _ 2 nsubj 2:nsubj _
  2 chose choose VERB _ _ 0 root 0:root _
  3 tea tea NOUN _ _ 2 obj 2:obj _
  4 and and CCONJ _ _ 5 cc 5.1:cc _
  5 Bo Bo PROPN _ _ 2 conj 5.1:nsubj _
  5.1 chose choose VERB _ _ _ _ 2:conj:and _
  6 juice juice NOUN _ _ 5 orphan 5.1:obj SpaceAfter=No
  7 . . PUNCT _ _ 2 punct 2:punct _

  # sent_id = shared
  # text = She sang and danced in town
  1 She she PRON _ _ 2 nsubj 2:nsubj|4:nsubj _
  2 sang sing VERB _ _ 0 root 0:root _
  3 and and CCONJ _ _ 4 cc 4:cc _
  4 danced dance VERB _ _ 2 conj 2:conj:and _
  5 in in ADP _ _ 6 case 6:case _
  6 town town NOUN _ _ 4 obl 4:obl:in _
`);

// Empty nodes at the start, at the end, inside a multiword token, and as the root of the graph.
export const GAPS = table(`
  # newpar
  # sent_id = start
  # text = Tea, but I don't.
  0.1 want want VERB _ _ _ _ 0:root _
  1 Tea tea NOUN _ _ 0 root 0.1:obj SpaceAfter=No
  2 , , PUNCT _ _ 5 punct 6.1:punct _
  3 but but CCONJ _ _ 5 cc 6.1:cc _
  4 I I PRON _ _ 5 nsubj 5.1:nsubj|6.1:nsubj _
  5-6 don't _ _ _ _ _ _ _ SpaceAfter=No
  5 do do AUX _ _ 1 conj 6.1:aux _
  5.1 really really ADV _ _ _ _ 6.1:advmod _
  6 n't not PART _ _ 5 advmod 6.1:advmod _
  6.1 want want VERB _ _ _ _ 0.1:conj:but _
  7 . . PUNCT _ _ 1 punct 0.1:punct _

  # newpar
  # sent_id = end
  # text = Cakes that Bo will
  0.1 are be AUX _ _ _ _ 1:cop _
  1 Cakes cake NOUN _ _ 0 root 0:root|4.1:obj _
  2 that that PRON _ _ 4 obj 1:ref _
  3 Bo Bo PROPN _ _ 4 nsubj 4.1:nsubj _
  4 will will AUX _ _ 1 acl:relcl 4.1:aux _
  4.1 bake bake VERB _ _ _ _ 1:acl:relcl _
`);

// CoNLL-X, with no ids, no texts, a second tree in its last columns, and an accent that is not composed.
export const BARE = table(`
  1 Zoe\u0308 _ PROPN NNP _ 2 nsubj 2 nsubj
  2 writes _ VERB VBZ Tense=Pres|Number=Sing 0 ROOT 0 ROOT
  3 letters _ NOUN NNS _ 2 obj 2 obj

  1 Thanks _ NOUN NNS _ 0 ROOT _ _
  2 again _ ADV RB _ _ _ _ _
`);

export const PLUS = table(`
  # global.columns = ID FORM UPOS HEAD DEPREL MY:ENTITY
  1 Zoë PROPN 2 nsubj B-PER
  2 writes VERB 0 root O

  1 Thanks NOUN 0 root O
`);
