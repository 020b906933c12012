"""The steps of `parse`: finding its inputs and its models, and writing to stdout or filling an output folder."""
