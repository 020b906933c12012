"""Ray Tune trainables: a job in, dev scores and a checkpoint out."""
