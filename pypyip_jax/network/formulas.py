"""The apostrophe that keeps a spreadsheet from running a name as a formula."""

import re

# Apostrophes may come first, so that a name that looks guarded is guarded once more and reads back as it was.
_FORMULA_START = re.compile(r"'*(\s*[=+@-]|[\t\r])")
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@[\w.]+")


def guarded(name: object) -> str:
    """A name as text, after an apostrophe if a spreadsheet would run it as a formula.

    >>> [guarded(name) for name in ("=1+1", "@alice", "-1", "'t Hooft")]
    ["'=1+1", '@alice', '-1', "'t Hooft"]
    """
    text = str(name)
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The name that `guarded` writes as this text."""
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text
