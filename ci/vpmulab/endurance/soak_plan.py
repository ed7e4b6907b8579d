# SPDX-License-Identifier: MIT
"""The seeded steps of a soak, and the assignments that each should leave."""

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

RESIDENT = "resident"  # Runs from the first cycle to the last.
POOL = [f"guest{number}" for number in range(4)]
UUIDS = {name: f"5a0c7e19-3b64-4d2f-8e71-{number:012}"
         for number, name in enumerate([RESIDENT, *POOL])}
HOST_COUNTERS = 6
INSTRUCTIONS = 0x08
VICTIMS = ("vpmuctl", "libvirtd")


@dataclass(frozen=True)
class Policy:
    counters: int
    physical: int
    denied: tuple[int, ...]
    rate: int

    @staticmethod
    def from_json(policy: Mapping[str, Any]) -> "Policy":
        denied = (event["number"] for event in policy["events"] if policy["filter"] == "deny")
        return Policy(policy["counters"], policy["physical"], tuple(denied), policy["max_irq_rate"])

    def options(self) -> list[str]:
        return ["--replace", f"--counters={self.counters}", f"--physical={self.physical}",
                f"--max-irq-rate={self.rate}", *(f"--deny={event:#x}" for event in self.denied)]


@dataclass(frozen=True)
class Step:
    kind: str  # "look", or one that has a function do_KIND in steps.sh.
    subject: str  # A domain, or the command that is to own the sampler.
    arguments: tuple[str, ...]
    stored: Mapping[str, Policy]  # After the step, as is the next.
    live: Mapping[str, Policy]
    victim: str | None = None
    permille: int = 0  # How far into the step the victim is killed.


class Planner:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._stored: dict[str, Policy] = {}
        self._live: dict[str, Policy] = {}

    def cycles(self, count: int) -> list[list[Step]]:
        """The first has every kind of step and no kill, so that its steps can be timed."""
        first = POOL[0]
        cycles = [[self._step("sample", "record"), *self._birth(RESIDENT), *self._birth(first),
                   self._change(first), self._both(first), self._step("look", first),
                   self._pin(first), self._boot("reboot", first), self._release(first),
                   self._destroy(first)]]
        for number in range(1, count):
            steps = list(self._life(POOL[number % len(POOL)], number))
            # A program spends its first half loading, so most kills come late.
            permille = round(self._random.triangular(0, 1000, 800))
            index = self._random.choice([index for index, step in enumerate(steps)
                                         if step.kind not in ("pin", "look")])
            steps[index] = replace(steps[index], victim=VICTIMS[number % 2], permille=permille)
            cycles.append(steps)
        return cycles

    def _life(self, name: str, number: int) -> Iterator[Step]:
        if number % 3 == 2:
            yield self._step("sample", ("serve", "record")[number // 3 % 2])
        yield from self._birth(name)
        yield self._random.choice([self._change, self._both, self._both])(name)
        yield self._pin(name)
        yield self._pin(RESIDENT)
        yield self._boot("reboot", name)
        if self._random.random() < 0.2:
            yield self._step("look", name)
        if self._random.random() < 0.2:
            yield self._release(name)
        yield self._destroy(name)

    def _step(self, kind: str, subject: str, *arguments: str) -> Step:
        return Step(kind, subject, arguments, dict(self._stored), dict(self._live))

    def _policy(self, counters: int) -> Policy:
        return Policy(counters, self._random.randint(1, min(counters, HOST_COUNTERS)),
                      self._random.choice([(), (INSTRUCTIONS,)]),
                      self._random.randint(10_000, 900_000))

    def _store(self, name: str) -> Step:
        self._stored[name] = self._policy(self._random.randint(1, 2 * HOST_COUNTERS))
        return self._step("store", name, *self._stored[name].options())

    def _boot(self, kind: str, name: str) -> Step:
        self._live[name] = self._stored[name]
        return self._step(kind, name)

    def _pin(self, name: str) -> Step:
        return self._step("pin", name, str(self._random.randrange(2)))

    def _destroy(self, name: str) -> Step:
        self._live.pop(name, None)
        return self._step("destroy", name)

    def _birth(self, name: str) -> Iterator[Step]:
        if name not in self._stored or self._random.random() < 0.3:
            yield self._store(name)
        yield self._boot("start", name)

    def _change(self, name: str) -> Step:
        self._live[name] = self._policy(self._live[name].counters)
        return self._step("change", name, *self._live[name].options())

    def _both(self, name: str) -> Step:
        """A running guest keeps its number of counters."""
        booted = self._live[name].counters
        stored = self._stored[name] = self._policy(self._random.randint(1, 2 * HOST_COUNTERS))
        self._live[name] = replace(stored, counters=booted, physical=min(stored.physical, booted))
        return self._step("both", name, *stored.options())

    def _release(self, name: str) -> Step:
        del self._live[name]
        return self._step("release", name)
