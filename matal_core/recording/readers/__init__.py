"""One reader for each format. `read(path, options, progress)` gives a `Draft`, or a `Table` to make one of.

A reader's messages follow the file's name and a colon.
"""
