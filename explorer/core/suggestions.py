"""Suggestions for a misspelled keyword or flag."""

from collections.abc import Iterable
from difflib import SequenceMatcher

# Names that users try, and the settings that they mean. Spelling alone would not find these.
_SYNONYMS = {
    "rate": "lr",
    "learning_rate": "lr",
    "decay": "weight_decay",
    "layer_decay": "conv_weight_decay",
    "batch": "batch_size",
    "layers": "depth",
    "num_layers": "depth",
    "hidden_channels": "hidden",
    "output": "out",
}


def find_nearest_name(name: str, candidates: Iterable[str]) -> str | None:
    """Return the candidate that `name` most likely means, or None if there are no candidates.

    Leading dashes are ignored, and a dash equals an underscore, so the names may be flags.

    >>> find_nearest_name("epoch", ["depth", "epochs", "seed"])
    'epochs'
    >>> find_nearest_name("--rate", ["--lr", "--stride"])
    '--lr'
    """
    normalized_name = _normalize_name(name)
    synonym = _SYNONYMS.get(normalized_name)

    def compute_similarity(candidate: str) -> tuple[bool, bool, float]:
        normalized_candidate = _normalize_name(candidate)
        return (
            normalized_candidate == synonym,
            normalized_candidate.startswith(normalized_name),
            SequenceMatcher(a=normalized_name, b=normalized_candidate).ratio(),
        )

    return max(candidates, key=compute_similarity, default=None)


def format_unknown_name(kind: str, name: str, candidates: Iterable[str]) -> str:
    """Return the error message for an unknown `name`, with the nearest of `candidates`.

    >>> format_unknown_name("keyword", "hiden", ["hidden", "lr"])
    "unknown keyword 'hiden'; did you mean 'hidden'?"
    """
    nearest_name = find_nearest_name(name, candidates)
    if nearest_name is None:
        return f"unknown {kind} {name!r}"
    return f"unknown {kind} {name!r}; did you mean {nearest_name!r}?"


def _normalize_name(name: str) -> str:
    return name.lstrip("-").replace("-", "_").lower()
