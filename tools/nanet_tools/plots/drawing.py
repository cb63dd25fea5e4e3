"""From a result folder to its pictures."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from nanet import geometry
from nanet.errors import NanetError
from nanet.files.overwriting import check_outputs
from nanet.files.whole import whole_file
from nanet.formats.events import Event, read_truth
from nanet.formats.result_names import STATS, TRUTH
from nanet.progress import progress
from nanet.result_folder import RecordedEvent, ResultFolder, has_built_in_map
from nanet.results import picture_names
from nanet.shape import NA62
from nanet_tools.analysis.pairing import Agreement, pair_with_truth
from nanet_tools.plots import pages, style
from nanet_tools.plots.channels import Channels
from nanet_tools.plots.detector import Detector
from nanet_tools.plots.tally import Choice, Tally

FROM_STATISTICS = {"latency", "funnel"}  # these need no event to be read
ON_THE_MAP = {"overview", "events", "occupancy"}
PROGRESS_EVENTS = 1000


class Request(NamedTuple):
    out: Path | None = None  # the result's own folder, if None
    plots: Collection[str] | None = None  # those that suit the detector, if None
    events: Collection[int] = ()  # each gets a picture of its own
    pick: str = "first"
    formats: Sequence[str] = ("png",)
    truth: Path | None = None  # in place of the result's own
    geometry: Path | None = None  # likewise
    usual_geometry: Path | None = None  # for a result that does not record its own

    def plots_of(self, folder: ResultFolder) -> Collection[str]:
        return picture_names.usual_plots(folder.shape, folder.mode) if self.plots is None else self.plots


class Drawn(NamedTuple):
    pictures: list[Path]
    left_out: dict[str, str]  # why, by plot
    warnings: list[str]


def draw(path: Path, request: Request | None = None) -> Drawn:
    """Earlier pictures are replaced only once all the new ones are whole."""
    request, folder, warnings = request or Request(), ResultFolder(path), list[str]()
    out, asked = request.out or path, request.plots_of(folder)
    possible = [plot for plot in set(asked) if not pages.ruled_out(folder.stats, plot)]
    possible += map(picture_names.event_name, set(request.events))
    check_outputs(
        [
            (out / f"{name}.{suffix}", picture_names.PICTURE)
            for name in sorted(possible)
            for suffix in request.formats
        ],
        [request.truth, request.geometry],
    )
    run = read(folder, request, warnings)
    left_out = {plot: reason for plot in asked if (reason := pages.why_not(run, plot))}
    wanted = [plot for plot in picture_names.ALL_PLOTS if plot in asked and plot not in left_out]
    displays = {picture_names.event_name(number): shown for number, shown in run.choice.by_number.items()}

    pictures = []
    bar = progress("drawing", len(wanted) + len(displays), " pictures")
    with style.house_style(), ExitStack() as files, bar as advance:
        for name in (*wanted, *displays):
            figure = pages.event(run, displays[name]) if name in displays else pages.page(run, name)
            for suffix in request.formats:
                pictures.append(out / f"{name}.{suffix}")
                new = files.enter_context(whole_file(pictures[-1], picture_names.PICTURE))
                style.save(figure, new, picture_names.SIGNATURE)
            advance(1)
    return Drawn(pictures, left_out, warnings)


def read(folder: ResultFolder, request: Request, warnings: list[str]) -> pages.Run:
    """Reads no more events than the request needs."""
    by_hits = folder.shape != NA62 and folder.mode != "rings"
    tally = Tally(folder.detector_size)
    choice = Choice(request.pick, request.events, folder.detector_size, by_hits)
    _check_statistics(folder)
    if choice.pick.needs_truth and not (folder.mode == "rings" and (request.truth or folder.has_truth)):
        raise NanetError(f"--pick {request.pick} needs a run in rings mode, and --truth")
    tubes = _tubes(folder, request, warnings)
    detector = Detector(tubes, folder.shape) if tubes else _channels(folder)

    plots = set(request.plots_of(folder)) - FROM_STATISTICS
    agreement = Agreement(folder)
    if folder.mode != "raw" and (plots or request.events):
        with progress("reading", folder.stats.get("events"), " events") as advance:
            for index, (true, event) in enumerate(_pairs(folder, request.truth), 1):
                tally.add(true, event)
                agreement.add(true, event)
                if event:
                    choice.add(true, event)
                if plots <= {"events"} and choice.complete:
                    break
                if index % PROGRESS_EVENTS == 0:
                    advance(PROGRESS_EVENTS)
    if missing := choice.numbers - choice.by_number.keys():
        has = style.counted(folder.stats.get("events", 0), "event")
        raise NanetError(f"{folder.path} has no event {min(missing)}; it has {has}, numbered from 0")

    if mismatch := agreement.mismatch():
        warnings.append(mismatch.in_words(request.truth or folder.path / TRUTH))
    if tubes and (unmapped := sum(hits for channel, hits in tally.occupancy.items() if channel not in tubes)):
        warnings.append(f"{style.counted(unmapped, 'hit')} on channels that the map lacks cannot be drawn")
    if lost := sum(
        n for name, n in folder.stats["counters"].items() if name.startswith("tcl.clop[2].dropped.")
    ):
        warnings.append(
            f"{style.counted(lost, 'event')} lost their rings on the way to memory, and show none"
        )
    return pages.Run(folder.path.resolve().name, folder.stats, detector, tally, choice)


def _check_statistics(folder: ResultFolder) -> None:
    def counts(values: object) -> bool:
        return isinstance(values, dict) and all(type(n) is int and 0 <= n < 2**64 for n in values.values())

    stats = folder.stats
    sound = {key: counts({key: stats.get(key, 0)}) for key in ("frames_in", "datagrams", "events", "rings")}
    sound |= {"counters": counts(stats.get("counters")), "skipped": counts(stats.get("skipped", {}))}
    for key, fits in sound.items():
        if not fits:
            raise NanetError(f'{folder.path / STATS}: "{key}" is missing, or not as a run writes it')
    _ = folder.trigger  # which checks itself


def _tubes(folder: ResultFolder, request: Request, warnings: list[str]) -> geometry.Geometry | None:
    if request.geometry:
        return geometry.load(request.geometry, math.inf, folder.shape)
    if recorded := folder.geometry():
        return recorded
    if not (request.usual_geometry or has_built_in_map(folder.shape, folder.mode)):
        return None
    on_the_map = request.events or ON_THE_MAP & set(request.plots_of(folder))
    if on_the_map and folder.mode != "raw" and not request.usual_geometry:
        warnings.append(
            f"{folder.path} does not record its map, so the built-in one is drawn; see --geometry"
        )
    return geometry.load(request.usual_geometry, math.inf, folder.shape)


def _channels(folder: ResultFolder) -> Channels:
    settings = folder.stats.get("settings")
    boards, sources = (
        value if isinstance(settings, dict) and isinstance(value := settings.get(key), list) else []
        for key in ("boards", "sources")
    )
    addresses = {board: style.printable(str(source), 15) for board, source in enumerate(sources)}
    return Channels(
        folder.shape, [board for board in range(folder.shape.boards) if board in boards], addresses
    )


def _pairs(folder: ResultFolder, truth: Path | None) -> Iterator[tuple[Event | None, RecordedEvent | None]]:
    if not (truth or folder.has_truth):
        return ((None, event) for event in folder.events_with_rings())
    true_events = read_truth(truth, folder.shape) if truth else folder.truth()
    if not (folder.trigger and folder.trigger.left_out):
        return pair_with_truth(true_events, folder.events_with_rings(), shape=folder.shape)[1]
    # The rings of an event that was cut were not missed.
    _, pairs = pair_with_truth(true_events, folder.events_with_rings(), "time", folder.shape)
    return (pair for pair in pairs if pair[1])
