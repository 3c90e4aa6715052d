import io
import sys
import threading

import pytest

import kofn
from kofn.runtime import progress


class Screen(io.StringIO):
    def __init__(self, is_terminal):
        super().__init__()
        self.isatty = lambda: is_terminal
        self.changed = threading.Condition()

    def write(self, text):
        with self.changed:
            self.changed.notify_all()
            return super().write(text)

    def wait_for(self, text):
        with self.changed:
            assert self.changed.wait_for(lambda: text in self.getvalue(), timeout=60)


@pytest.fixture(autouse=True)
def every_step_is_long(monkeypatch):
    for name in ("_QUIET_SECONDS", "_REDRAW_SECONDS", "_LOG_LINE_SECONDS"):
        monkeypatch.setattr(progress, name, 0.001)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_step_is_shown_before_its_first_task_ends(monkeypatch, is_terminal):
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal))
    with kofn.show_progress():
        for fold in kofn.track(range(2), "Folds", 2):
            screen.wait_for(f"Folds: {fold} of 2")
            for _ in kofn.track(range(1), f"Inside {fold}", 1):
                screen.wait_for(f"Inside {fold}: 0 of 1")
            with kofn.show_progress(False):
                for _ in kofn.track(range(1), "Hidden", 1):
                    screen.truncate(screen.seek(0))
                    screen.wait_for("Folds")
                    assert "Hidden" not in screen.getvalue()
        assert screen.getvalue().endswith("  \r" if is_terminal else "s)\n")


def test_an_interruption_leaves_an_empty_line_and_no_thread(monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal=True))

    def work():
        folds = kofn.track(range(2), "Folds", 2)
        next(folds)
        screen.wait_for("Folds")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), kofn.show_progress():
        work()
    assert screen.getvalue().endswith(" \r")
    assert "kofn-progress" not in [thread.name for thread in threading.enumerate()]
