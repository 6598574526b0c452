"""The command line, the browser app and the worker."""
