"""A small BiLSTM that tags and scores arcs, with no pretrained encoder. It trains with torch and parses without."""
