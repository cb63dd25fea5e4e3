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
from nanet.formats.result_names import STATS
from nanet.progress import progress
from nanet.result_folder import RecordedEvent, ResultFolder
from nanet.results import picture_names
from nanet_tools.analysis.pairing import pair_with_truth
from nanet_tools.plots import pages, style
from nanet_tools.plots.detector import Detector
from nanet_tools.plots.tally import Choice, Tally

FROM_STATISTICS = {"latency", "funnel"}  # these need no event to be read
ON_THE_MAP = {"overview", "events", "occupancy"}
PROGRESS_EVENTS = 1000


class Request(NamedTuple):
    out: Path | None = None  # the result's own folder, if None
    plots: Collection[str] = picture_names.PLOTS
    events: Collection[int] = ()  # each gets a picture of its own
    pick: str = "first"
    formats: Sequence[str] = ("png",)
    truth: Path | None = None  # in place of the result's own
    geometry: Path | None = None  # likewise
    usual_geometry: Path | None = None  # for a result that does not record its own


class Drawn(NamedTuple):
    pictures: list[Path]
    left_out: dict[str, str]  # why, by plot
    warnings: list[str]


def draw(path: Path, request: Request | None = None) -> Drawn:
    """Earlier pictures are replaced only once all the new ones are whole."""
    request, folder, warnings = request or Request(), ResultFolder(path), list[str]()
    out = request.out or path
    possible = [plot for plot in set(request.plots) if not pages.ruled_out(folder.stats, plot)]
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
    left_out = {plot: reason for plot in request.plots if (reason := pages.why_not(run, plot))}
    wanted = [plot for plot in picture_names.PLOTS if plot in request.plots and plot not in left_out]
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
    tally, choice = Tally(folder.detector_size), Choice(request.pick, request.events, folder.detector_size)
    _check_statistics(folder)
    if choice.pick.needs_truth and not (folder.mode == "rings" and (request.truth or folder.has_truth)):
        raise NanetError(f"--pick {request.pick} needs a run in rings mode, and --truth")
    detector = Detector(_tubes(folder, request, warnings))

    plots = set(request.plots) - FROM_STATISTICS
    if folder.mode != "raw" and (plots or request.events):
        with progress("reading", folder.stats.get("events"), " events") as advance:
            for index, (true, event) in enumerate(_pairs(folder, request.truth), 1):
                tally.add(true, event)
                if event:
                    choice.add(true, event)
                if plots <= {"events"} and choice.complete:
                    break
                if index % PROGRESS_EVENTS == 0:
                    advance(PROGRESS_EVENTS)
    if missing := choice.numbers - choice.by_number.keys():
        has = style.counted(folder.stats.get("events", 0), "event")
        raise NanetError(f"{folder.path} has no event {min(missing)}; it has {has}, numbered from 0")

    if unmapped := sum(hits for channel, hits in tally.occupancy.items() if channel not in detector.geometry):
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


def _tubes(folder: ResultFolder, request: Request, warnings: list[str]) -> geometry.Geometry:
    if request.geometry:
        return geometry.load(request.geometry, math.inf)
    if recorded := folder.geometry():
        return recorded
    on_the_map = request.events or ON_THE_MAP & set(request.plots)
    if on_the_map and folder.mode != "raw" and not request.usual_geometry:
        warnings.append(
            f"{folder.path} does not record its map, so the built-in one is drawn; see --geometry"
        )
    return geometry.load(request.usual_geometry, math.inf)


def _pairs(folder: ResultFolder, truth: Path | None) -> Iterator[tuple[Event | None, RecordedEvent | None]]:
    if not (truth or folder.has_truth):
        return ((None, event) for event in folder.events_with_rings())
    return pair_with_truth(read_truth(truth) if truth else folder.truth(), folder.events_with_rings())[1]
