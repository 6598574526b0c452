"""Users' text stays text."""

import re

# Streamlit turns arrows, emoji codes, and web and mail addresses into other things even when they
# are escaped. It looks at one run of text at a time, so an empty span inside them stops it.
_BREAK = ":gray[]"
_REWRITTEN = re.compile(r"(?<=:)(?=\S)|(?<=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")


def plain(text: object) -> str:
    """Markdown that shows `text` as it is, on one line. Labels and messages are Markdown too."""
    pieces = _REWRITTEN.split(" ".join(str(text).split()))
    return _BREAK.join(_PUNCTUATION.sub(r"\\\g<0>", piece) for piece in pieces)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"
