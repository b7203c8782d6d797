"""The names that a snapshot can be given."""

from collections.abc import Iterable
from difflib import get_close_matches

NONE = "none"
CLASSES = (NONE, "chirp", "hopper", "modulated", "multitone", "pulsed", "noise")
INTERFERENCE = "interference"  # A label, never an answer: jammed, type not known.
UNKNOWN = "unknown"  # Kept for answers, so never a label.
CHANGE = "change"  # Kept for an event that is no pass: the receiver has shown something new for good.


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a mistyped word: the nearest choice, or else all of them."""
    choices = list(choices)
    nearest = get_close_matches(word, choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"use one of {', '.join(choices)}"
