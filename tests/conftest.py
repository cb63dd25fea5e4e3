import os
import signal

import pytest

from nanet import layers

# A developer's own detector must not reach the tests.
os.environ.pop("NANET_SETTINGS", None)
# Under nohup a command would ignore the SIGHUP that a test ends it with. A handler is not inherited so.
if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)
# Importing binds the layers, and most tests expect scapy to leave the boards' datagrams raw.
layers.unbind()


@pytest.fixture
def bound():
    layers.bind()
    yield
    layers.unbind()
