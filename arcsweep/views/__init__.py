"""Other ways to see a tree: as words that know their neighbours, as a picture, and as the rows of a data frame."""
