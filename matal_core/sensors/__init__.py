"""One front end for each sensor kind: raw frames to features."""
