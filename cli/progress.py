"""Show the package's log on standard error: progress bars on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn

_SECONDS_BETWEEN_LINES = 10


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


class _Stage:
    """A stage's rate, from its first finished block on, as the time before that is spent waiting for workers."""

    def __init__(self, done: int) -> None:
        self.resumed, self.began = done, time.monotonic()
        self.first: tuple[float, int] | None = None
        self.printed = -float("inf")
        self.complete = False

    def describe(self, done: int, total: int) -> str:
        now, text = time.monotonic(), f"{done:,} of {total:,} blocks"
        if done == total:
            return f"{text} in {_clock(now - self.began)}"
        if self.first is None and done > self.resumed:
            self.first = now, done
        if self.first is None or done <= self.first[1]:
            return text
        rate = (done - self.first[1]) / (now - self.first[0])
        return f"{text}, {rate:.3g} blocks/s, {_clock((total - done) / rate)} left"


class _Display(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._stages: dict[str, _Stage] = {}
        self._bar: tuple[Progress, TaskID] | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self._advance(*progress)
        elif record.levelno >= logging.INFO:
            self._console.print(record.getMessage())

    def _advance(self, name: str, done: int, total: int) -> None:
        stage = self._stages.setdefault(name, _Stage(done))
        if stage.complete:
            return
        text, stage.complete = stage.describe(done, total), done == total
        if sys.stderr.isatty():
            if self._bar is None:
                bar = Progress(
                    TextColumn(f"{name:<22}"), BarColumn(), TextColumn("{task.description}"), console=self._console
                )
                self._bar = bar, bar.add_task(text, total=total)
                bar.start()
            self._bar[0].update(self._bar[1], completed=done, description=text)
            if stage.complete:
                self.close()
        elif stage.complete or (total > 1 and time.monotonic() - stage.printed > _SECONDS_BETWEEN_LINES):
            stage.printed = time.monotonic()
            self._console.print(f"{time.strftime('%H:%M:%S')} {name}: {text}")

    def close(self) -> None:
        if self._bar:
            self._bar[0].stop()
            self._bar = None


@contextmanager
def show_progress() -> Iterator[None]:
    log, display = logging.getLogger("paleosweep"), _Display()
    log.setLevel(logging.DEBUG)
    log.addHandler(display)
    try:
        yield
    finally:
        log.removeHandler(display)
        display.close()


def describe_status(status: dict[str, Any]) -> str:
    remedy = "run the same command again"
    notes = {"running": status["driver"], "interrupted": f"{remedy} to resume", "damaged": f"{remedy} to repair it"}
    note = f" ({notes[status['state']]})" if status["state"] in notes else ""
    lines = [f"{status['store']}: {status['kind']}, {status['state']}{note}"]
    for stage in status["stages"]:
        left = "" if stage["seconds_left"] is None else f", about {_clock(stage['seconds_left'])} left"
        lines.append(f"  {stage['name']}: {stage['done']:,} of {stage['blocks']:,} blocks{left}")
    return "\n".join(lines)
