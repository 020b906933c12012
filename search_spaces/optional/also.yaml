# How many words of the related treebanks to add for each word of the corpus. Zero is always tried.
also: [0, 1, 4]
