"""How the card's ring counts agree with those that another reconstruction left in an M2EGP file."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

MANY = 3  # and more, as one class
AGREEMENTS = {"equal": "count equals label", "same_class": f"  {MANY} and more as one"}


def agreement(labels: Sequence[int], counts: Sequence[int]) -> dict[str, Any]:
    """`counts` are of a burst that began with the sample. Each event counts once, however often it came."""
    pairs = Counter(zip(labels, counts[: len(labels)], strict=True))
    return {
        "events": len(labels),
        "equal": sum(events for (label, found), events in pairs.items() if label == found),
        "same_class": sum(
            events for (label, found), events in pairs.items() if min(label, MANY) == min(found, MANY)
        ),
        "pairs": [
            {"label": label, "found": found, "events": events}
            for (label, found), events in sorted(pairs.items())
        ],
    }


def table(title: str, agreed: Mapping[str, Any], label_width: int) -> Iterator[str]:
    """Events, in a row for each label and a column for each number of rings found."""
    events = {(pair["label"], pair["found"]): pair["events"] for pair in agreed["pairs"]}
    columns = range(max(found for _, found in events) + 1)
    width = 1 + max(4, len(str(agreed["events"])))
    yield f"{title:<{label_width}}" + "".join(f"{found:>{width}}" for found in columns)
    for label in sorted({label for label, _ in events}):
        cells = "".join(f"{events.get((label, found), '.'):>{width}}" for found in columns)
        yield f"{f'  labelled {label}':<{label_width}}{cells}"
