"""What a Jupyter kernel shows, and the tutorials."""

import html

import pytest
from notebooks import pictures_in, run_cells, run_tutorial, shown
from support import DEVICE, experiment


@pytest.mark.parametrize(("name", "pictures"), [("synchrotron", 4), ("tube", 5)])
def test_the_tutorial_runs(name, pictures, monkeypatch):
    assert pictures_in(run_tutorial(name, monkeypatch)) == pictures


def test_reports_appear_inline():
    _, *reports, hidden = run_cells(
        f"import phaseline; given, on = {experiment(photons=1e4)}, {{'device': {DEVICE!r}}}",
        "phaseline.validate(given, sweep={'retrieval.delta_beta': [700, 1400]}, **on);",
        "phaseline.validate(given, 'out', **on);",
        "phaseline.tune(phaseline.simulate(given, **on), **on);",
        "phaseline.validate(given, show=False, progress=False, **on);",
    )
    for outputs in reports:
        (page,) = (markup for markup in shown(outputs, "text/html") if markup.startswith("<iframe"))
        assert 'type="application/json"' in html.unescape(page)
    assert not shown(hidden, "text/html")


def test_a_long_call_draws_a_bar_and_takes_it_away():
    """The frames come slowly, and each notes what the notebook has been sent by then."""
    (outputs,) = run_cells(f"""
import time, numpy as np, phaseline
publisher, sent = get_ipython().display_pub, []
publish = publisher.publish
publisher.publish = lambda data, **more: (sent.append(data["text/html"]), publish(data, **more))

class Slow:
    shape, dtype = (2, 8, 8), np.dtype("float32")
    def __getitem__(self, index):
        time.sleep(0.6)
        return np.ones(self.shape, self.dtype)[index]

phaseline.retrieve(Slow(), method="none", threads=1, device={DEVICE!r})
assert sent[0].startswith("<progress") and sent[-1] == "", sent
""")
    assert shown(outputs, "text/html") == [""]
