"""One reader for each format. Each has `read(path, options, progress)`, which gives a `Draft`."""
