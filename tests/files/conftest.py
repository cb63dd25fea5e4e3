import json

import awkward as ak
import pytest
import uproot

from support import nanet, read_jsonl


@pytest.fixture
def generate(tmp_path, capsys, monkeypatch):
    """Gives the events and the warnings; or, of a refusal, its one line."""
    monkeypatch.chdir(tmp_path)

    def generate(content, *options):
        if isinstance(content, dict):
            with uproot.recreate("hits") as file:
                for name, branches in content.items():
                    arrays = {key: ak.Array(values) for key, values in branches.items()}
                    file.mktree(name, {key: array.type.content for key, array in arrays.items()}).extend(
                        arrays
                    )
        else:
            (tmp_path / "hits").write_bytes(content.encode() if isinstance(content, str) else content)
        status = nanet("generate", "out.pcap", "--from", "hits", "--truth", "truth", "--json", *options)
        out, err = capsys.readouterr()
        if status == 0:
            events = read_jsonl(tmp_path / "truth")
            return [(each["timestamp"], each["fine"], each["hits"]) for each in events], json.loads(out)[
                "warnings"
            ]
        assert err.count("\n") == 1 and not list(tmp_path.glob(".nanet*"))
        return err

    return generate
