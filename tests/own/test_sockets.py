"""A card with a decoder, a filter and a classifier of the user's, all from moody.hpp, in C simulation."""

import json
import re
import sys

import pytest

from nanet.device import Device, DeviceError
from nanet.errors import NanetError
from nanet.own.kernels import OwnKernels
from nanet.settings import addresses
from nanet.settings.card_setup import Setup
from nanet_sim.building.build import build_engine
from nanet_sim.card import Card
from nanet_sim.recording import configure
from nanet_sim.traffic import packer
from nanet_tools.live.card_state import checkout_hash
from support import ROOT, nanet, read_jsonl, run, toy_burst

MOODY = ROOT / "tests/own/moody.hpp"
OWN = OwnKernels(MOODY, MOODY, MOODY)
FLAGS = ("--decoder", MOODY, "--filter", MOODY, "--classifier", MOODY)
EVENTS = 30


def moods(struct):
    names = re.search(rf"struct {struct} {{\s*enum Mood {{(.*?)}}", MOODY.read_text(), re.DOTALL)[1]
    return {name: number for number, name in enumerate(re.findall(r"k(\w+)", names))}


MOODS = {"filter.mood": moods("Filter"), "classifier.mood": moods("Classifier"), "decoder.deaf": {"Deaf": 1}}


def in_mood(register, mood):
    return "--set", f"{register}={MOODS[register][mood]}"


@pytest.fixture(scope="module")
def burst(tmp_path_factory):
    folder = tmp_path_factory.mktemp("burst")
    assert nanet("generate", folder / "in.pcap", "--events", EVENTS) == 0
    run(folder / "in.pcap", folder / "plain", "--mode", "events")
    return folder / "in.pcap", read_jsonl(folder / "plain/events.jsonl")


def test_each_kernel_follows_its_settings_and_the_result_repeats_the_run(burst, tmp_path):
    capture, merged = burst
    chosen = ("--set", "decoder.delay=7", "--set", "filter.min_hits=15", "--set", "classifier.weight=3")
    stats = run(capture, tmp_path / "a", *FLAGS, *in_mood("filter.mood", "DropsSmall"), *chosen)
    kept = [event for event in merged if len(event["hits"]) >= 15]
    assert 0 < len(kept) < EVENTS
    events = read_jsonl(tmp_path / "a/events.jsonl")
    assert [(e["timestamp"] - 7, e["hits"]) for e in events] == [(e["timestamp"], e["hits"]) for e in kept]
    counters = stats["counters"]
    assert (counters["filter.events"], counters["classifier.scored"]) == (EVENTS, len(kept))
    fragments = [counters[f"event_merger.intake[{board}].fragments"] for board in range(4)]
    assert [counters[f"decoder[{board}].fragments"] for board in range(4)] == fragments
    assert len(set(fragments)) > 1 and "filter.status.offsets" not in counters
    header, *rows = (line.split(",") for line in (tmp_path / "a/scores.csv").read_text().splitlines())
    first_score = next(n for n, name in enumerate(header) if "score" in name)
    assert sum(float(row[first_score]) for row in rows) == 3 * stats["rings"] > 0

    run(capture, tmp_path / "b", "--settings", tmp_path / "a/settings.toml")
    for name in ("events.jsonl", "rings.csv", "scores.csv", "settings.toml"):
        assert (tmp_path / "b" / name).read_text() == (tmp_path / "a" / name).read_text()


def test_a_filter_changes_events(burst, tmp_path):
    capture, merged = burst
    run(capture, tmp_path, *FLAGS, *in_mood("filter.mood", "Mirrors"), "--mode", "events")
    mirrored = [event | {"hits": [channel ^ 511 for channel in event["hits"]]} for event in merged]
    assert read_jsonl(tmp_path / "events.jsonl") == mirrored != merged


@pytest.mark.parametrize(
    ("register", "mood", "stream", "cause"),
    [
        ("filter.mood", "SilentlyDrops", "filter_out", r"no answer to \d+ of 30 .*dropped_event\(\)"),
        ("filter.mood", "NeverReads", "filter_in", "leaves words unread"),
        ("filter.mood", "CutsShort", "filter_out", "did not end where their headers said"),
        ("filter.mood", "ShiftsTime", "filter_out", r"30 answer\(s\) had another time"),
        ("filter.mood", "AddsAnswers", "filter_out", r"30 answer\(s\) came when every event had one"),
        ("filter.mood", "Miscounts", "filter_out", "board_hits that add up"),
        ("filter.mood", "InventsChannels", "filter_out", "a channel that the detector lacks"),
        ("filter.mood", "Babbles", "filter_out", "came when every event had one"),
        ("classifier.mood", "IgnoresEvents", "classifier_events", "leaves words unread"),
        ("classifier.mood", "IgnoresRings", "classifier_rings", "leaves words unread"),
        ("classifier.mood", "SkipsOne", "classifier_scores", "no scores for 1 of 30"),
        ("classifier.mood", "Repeats", "classifier_scores", r"Scores 30 time\(s\) when every event had"),
        ("decoder.deaf", "Deaf", "packets[0]", "leaves words unread"),
    ],
)
def test_a_kernel_that_breaks_its_contract_is_named(burst, tmp_path, capsys, register, mood, stream, cause):
    brief = ("--timeout-us", 20, "--set", "ttc.drain=2000")
    assert nanet("run", burst[0], "--out", tmp_path / "out", *FLAGS, *brief, *in_mood(register, mood)) == 1
    said = capsys.readouterr().err.splitlines()[-1]
    assert said.startswith(f"nanet: {MOODY} broke the {register.split('.')[0]}'s contract on {stream}: ")
    assert re.search(cause, said) and not (tmp_path / "out").exists()


def test_a_stopped_filter_is_named_long_before_the_next_frame_is_due():
    with Card(**OWN._asdict()) as card:
        configure(card, "events", {})
        card.registers["filter.mood"] = MOODS["filter.mood"]["NeverReads"]
        frames = list(packer.frames(toy_burst(3, 1), addresses.default()))
        for frame in frames:
            card.send(frame.data, frame.time_ns)
        with pytest.raises(NanetError, match="broke the filter's contract on filter_in"):
            card.send(frames[0].data, due_ns=10**9)
        assert card.clocks < 100_000


def test_the_library_learns_the_registers_from_the_card():
    with Card(**OWN._asdict()) as card:
        device = card.device
        assert device.own_registers() == OWN.fields(4)
        assert device["build.source_hash"] == checkout_hash(OWN) != checkout_hash()
        after_reset = {"filter.wide": 0x123456789A, "filter.offset[1]": -2, "classifier.weight": 1}
        assert {name: device[name] for name in after_reset} == after_reset

        device["filter.wide"], device["filter.offset[1]"] = 0xAB00000001, -2000
        card.run(100)
        assert (device["filter.status.top_of_wide"], device["filter.status.offsets"]) == (0xAB, -2002)
        assert card.registers["filter.wide"] == 0xAB00000001
        for name, value, cause in (
            ("filter.offset[0]", 2048, "takes -2048 to 2047"),
            ("filter.events", 0, "read-only"),
            ("filter.absent", 0, "no register filter.absent$"),
        ):
            with pytest.raises(DeviceError, match=cause):
                device[name] = value
        with pytest.raises(NanetError, match="refused register address"):
            card.engine.write_word(0xC000, 0)
        assert device["bus.refused"] == 1

        device.reset()
        assert {name: device[name] for name in after_reset} == after_reset


def test_staged_settings_wait_for_the_next_burst():
    with Card(**OWN._asdict()) as card:
        card.registers["ttc.drain"] = 100
        card.registers["ttc.stage"] = 1
        card.registers["filter.wide"] = 0
        card.end_burst()
        assert card.registers["filter.status.top_of_wide"] == 0x12
        card.start_burst()
        assert card.registers["filter.status.top_of_wide"] == 0


def test_a_card_without_the_kernel_says_so():
    with Card() as card:
        assert card.device.own_registers() == {}
        with pytest.raises(DeviceError, match=r"not built with a filter that has an \.rdl"):
            card.device["filter.min_hits"] = 1
        with pytest.raises(NanetError, match="the card was built without one"):
            Setup(filter=MOODY).load(card.device, 1)


def test_the_commands_of_a_real_card_need_no_rdl(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NANET_DEVICE", f"sim:{build_engine('csim', own=OWN)}")
    monkeypatch.setenv("NANET_MONITOR_DIR", str(tmp_path))

    def printed(*arguments):
        assert nanet(*arguments) == 0
        return capsys.readouterr().out

    assert json.loads(printed("get", "classifier", "--json")) == {
        "classifier.mood": 0,
        "classifier.weight": 1,
        "classifier.scored": 0,
    }
    assert printed("set", "filter.offset[0]=-5") == "filter.offset[0]  -5\n"
    assert nanet("set", "filter.min_hit=5") == 1
    assert "the nearest is filter.min_hits" in capsys.readouterr().err
    assert "filter.min_hits 20" in (state := printed("info")) and "that --settings names" in state
    (tmp_path / "card.toml").write_text("".join(f'{name} = "{MOODY}"\n' for name in OWN._fields))
    assert "as in this checkout" in printed("info", "--settings", tmp_path / "card.toml")

    with Device() as device:
        device["multistream.to_boards"] = device["link_0.mac.loopback"] = 1
        device["link_0.stack.destination"] = 2**32 - 1
        device.register("events")
        for frame in packer.frames(toy_burst(3, 1), addresses.default()):
            port, size = (int.from_bytes(frame.data[at : at + 2]) for at in (36, 38))
            device.send(frame.data[42 : 34 + size], port)
        assert device.wait("events")
        device.publish()
        assert re.search(r"filter\.events +3 ", printed("monitor", "--once"))


def test_a_program_is_simulated_with_the_kernels(burst, tmp_path):
    program = (sys.executable, "-c", "import sys; from nanet_tools.cli import main; sys.exit(main())")
    capture = ("capture", "--out", tmp_path, "--mode", "events", "--seconds", 0.001)
    assert (
        nanet("simulate", burst[0], *FLAGS, "--", *program, *capture, *in_mood("filter.mood", "DropsSmall"))
        == 0
    )
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert stats["counters"]["filter.events"] == EVENTS
    assert stats["events"] == sum(len(event["hits"]) >= 20 for event in burst[1])


@pytest.mark.slow
def test_the_sockets_streams_can_be_traced(burst, tmp_path, capsys):
    assert nanet("streams", "filter_*", "classifier_*", *FLAGS) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines()}
    assert listed >= {"filter_in", "filter_out", "classifier_events", "classifier_rings", "classifier_scores"}
    run(burst[0], tmp_path, *FLAGS, "--trace", "classifier_scores")
    assert len(re.findall(r"(?m)^classifier_scores ", capsys.readouterr().out)) == EVENTS


@pytest.mark.slow
def test_a_decoder_has_its_registers_on_the_host_too(burst, tmp_path):
    capture, merged = burst
    options = ("--decoder", MOODY, "--process", "host", "--mode", "events", "--set", "decoder.delay=7")
    counters = run(capture, tmp_path, *options)["counters"]
    assert read_jsonl(tmp_path / "events.jsonl") == [e | {"timestamp": e["timestamp"] + 7} for e in merged]
    for board in range(4):
        assert (
            counters[f"decoder[{board}].fragments"] == counters[f"event_merger.intake[{board}].fragments"] > 0
        )
