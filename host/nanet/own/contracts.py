"""What the guards' counters say of a kernel that has broken its contract."""

from collections.abc import Mapping
from typing import NamedTuple

FILTER_FAULTS = "filter_guard.output.dropped.filtered_"
# By the end of their counters' names. A fault can bring those after it in its train.
CAUSES = {
    "bad_length": (
        "{} answer(s) did not end where their headers said. An event is a header and a word for every eight "
        "hits, and as many again if hits have values; set `last` on the final word alone"
    ),
    "bad_header": (
        "{} answer(s) began with a wrong header. Make it with m2egp::pack(), with board_hits that add up to "
        "hits and no flag above bit 7; after dropped_event(), write none of that event's words"
    ),
    "bad_channel": "{} answer(s) had a channel that the detector lacks. Set the unused lanes of a word to 0",
    "unasked": "{} answer(s) came when every event had one. Write exactly one for each event",
    "wrong_time": (
        "{} answer(s) had another time than the event that was next. Keep timestamp and fine as they are, "
        "and answer every event in order, with nanet::dropped_event() for one that you drop"
    ),
}
UNANSWERED = (
    "it gave no answer to {} of {} event(s). Write nanet::dropped_event() in the place of an event that you "
    "drop, and do not wait for the next event before you answer"
)
UNSCORED = "it gave no scores for {} of {} event(s). Write one Scores for every event, also if it has no hits"
UNASKED_SCORES = "it wrote Scores {} time(s) when every event had its own. Write exactly one for each event"
UNREAD = "it leaves words unread. Read every word with read_nb(), also those that you have no use for"


class Breach(NamedTuple):
    socket: str
    stream: str
    cause: str  # with the cure

    def told_of(self, kernel: object) -> str:
        return f"{kernel} broke the {self.socket}'s contract on {self.stream}: {self.cause}"


def counted(counters: Mapping[str, int]) -> list[Breach]:
    """Those that a guard counts, and so that show on a real card too."""
    found = [
        Breach("filter", "filter_out", cause.format(count))
        for fault, cause in CAUSES.items()
        if (count := counters.get(FILTER_FAULTS + fault))
    ]
    if count := counters.get("classifier_guard.output.dropped.unasked_scores"):
        found.append(Breach("classifier", "classifier_scores", UNASKED_SCORES.format(count)))
    return found


def answers(counters: Mapping[str, int], socket: str) -> int:
    """Sound or not, but without those that were not asked for."""
    return sum(
        count
        for name, count in counters.items()
        if name.startswith(f"{socket}_guard.output.") and "unasked" not in name
    )


def unanswered(counters: Mapping[str, int], socket: str) -> int:
    return (counters.get(f"{socket}_guard.input.events", 0) - answers(counters, socket)) % 2**32


def hints(counters: Mapping[str, int]) -> list[str]:
    return [breach.told_of(f"the card's {breach.socket}") for breach in counted(counters)]
