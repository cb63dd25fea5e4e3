"""A detector of another size gives the same true rings on the card, the CPU, the GPU and in the model."""

import json

import pytest

from nanet import capture, mtp, settings
from nanet.binding.decoding import decode
from nanet.device import DeviceError
from nanet.errors import NanetError
from nanet.formats.deliveries import Deliveries
from nanet.gpu import Gpu
from nanet.offload import Offload
from nanet.result_folder import ResultFolder
from nanet.settings.card_setup import Setup
from nanet_sim import ring_model
from nanet_sim.card import Card
from offload.bursts import event_buffer
from support import nanet, run, toy_burst


@pytest.mark.parametrize(("low", "high", "electron"), [(7, 12, 10.825), (400, 650, 586.6)])
def test_a_run_needs_only_the_radii(tmp_path, monkeypatch, capsys, low, high, electron):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d.toml").write_text(f"min_radius_mm = {low}\nmax_radius_mm = {high}\n")
    assert nanet("generate", "b.pcap", "--events=60", "--truth=t.jsonl", "--settings=d.toml") == 0
    primitives = ("--primitives=192.0.2.9:5", "--primitives-mac=02:00:00:00:00:09")
    stats = run("b.pcap", tmp_path / "card", "--settings=d.toml", "--truth=t.jsonl", *primitives)
    assert stats["scores"]["efficiency"] > 0.85 and stats["scores"]["radius_rms_mm"] < 0.015 * high

    find = ring_model.finder(*settings.load("d.toml").fitted())
    events = list(ResultFolder("card").events_with_rings())
    for event in events:
        assert [*sum(event.rings, ())] == pytest.approx(sum(find(event.hits), ()), abs=high / 1e5)

    run("b.pcap", tmp_path / "host", "--settings=card/settings.toml", "--process=host")
    assert (tmp_path / "host/rings.csv").read_text() == (tmp_path / "card/rings.csv").read_text()

    electrons = sum(electron < ring.r_mm < high * 200 / 205 for event in events for ring in event.rings)
    assert electrons > 20
    for result in ("card", "host"):
        assert electrons_in(tmp_path / result / "tx.pcap") == electrons

    capsys.readouterr()
    assert nanet("score", "card", "--json") == 0
    assert json.loads(capsys.readouterr().out).items() >= stats["scores"].items()


def electrons_in(path):
    frames = [frame.data for frame in capture.written_frames(path) if frame.data[36:38] == b"\0\5"]
    return sum(primitive.electrons for frame in frames for primitive in mtp.MTP(frame[42:]).primitives)


def rings_of(buffer):
    taken = Deliveries([], [], [], [], [])
    decode(buffer, taken)
    return [event.rings for event in taken.rings]


@pytest.mark.usefixtures("gpu_library")
def test_the_host_takes_the_scale_from_the_card_even_after_its_geometry():
    setup, tubes = Setup.from_values({"min_radius_mm": 7, "max_radius_mm": 12}).fitted()
    hits = [event.hits for event in toy_burst(20, 1)]
    expected = list(map(ring_model.finder(setup, tubes), hits))
    assert sum(map(len, expected)) > 10
    with Card() as card, Offload() as cpu:
        cpu.load_geometry(tubes)
        setup.load(card.device, 1)
        cpu.follow(card.device)
        found = cpu.find_rings(event_buffer(hits))
        assert rings_of(found) == expected
        with Gpu(cpu) as gpu:
            gpu.submit(event_buffer(hits))
            assert rings_of(gpu.collect().rings) == expected

        with pytest.raises(DeviceError, match="outside the card's range"):
            cpu["units.scale"] = 1000
        assert rings_of(cpu.find_rings(event_buffer(hits))) == expected
        card.device.reset()
        with pytest.raises(DeviceError, match=r"give both the same units\.scale"):
            card.device.send_primitives(found, 5)


def test_a_program_keeps_its_quarter_millimetres_until_it_asks_for_the_fit(tmp_path):
    (tmp_path / "d.toml").write_text("min_radius_mm = 7\nmax_radius_mm = 12\n")
    setup = settings.load(tmp_path / "d.toml")
    with Card() as card:
        setup.load(card.registers, 1)
        assert (card.registers["units.scale"], card.registers["ring_reco.max_radius"]) == (1_000_000, 48)
        with pytest.raises(NanetError, match="through the Device"):
            setup.fitted()[0].load(card.registers, 1)
        setup.fitted()[0].load(card.device, 1)
        assert (card.registers["units.scale"], card.registers["ring_reco.max_radius"]) == (58540, 820)
