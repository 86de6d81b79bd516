"""One family's search on one device, from its scripts to the case's verdict."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path
from typing import NoReturn, Protocol

from pytest_clmem.model.baseline import matches
from pytest_clmem.model.errors import Casualty, Doubt, Inconclusive, Violation
from pytest_clmem.model.record import Step
from pytest_clmem.model.verdict import counted
from pytest_clmem.opencl.case import Case
from pytest_clmem.opencl.rig import Rig
from pytest_clmem.sequences.families import FAMILIES, MODEST_SIZE, Family, Focus, fixed_scripts
from pytest_clmem.sequences.growth import GROWTH_SHARE
from pytest_clmem.sequences.inquiry import CONFIRMING_SECONDS, Finding, Inquiry, Rate
from pytest_clmem.sequences.memory import available_bytes
from pytest_clmem.sequences.outcomes import Failure, count_commands
from pytest_clmem.sequences.sandbox import Sandbox
from pytest_clmem.sequences.script import Script, parse_code

SHRINK_SECONDS = 15.0
_SHRINK_AGAIN_SECONDS = 2.0  # one fault often ends many families
_REPLAY_SECONDS = 5.0
_HANG_SECONDS = 30.0
_PROGRESS_SECONDS = 5.0
_WEIGHTS = {Focus.MIXED: 3, Focus.RELEASES: 4, Focus.DEVICES: 2}  # in a soak; the others have 1


class Options(Protocol):
    """What the run's settings say about sequences."""

    @property
    def seed(self) -> int: ...
    @property
    def soak(self) -> float: ...
    @property
    def sequence(self) -> str: ...
    @property
    def timeout(self) -> float | None: ...
    @property
    def check_calls(self) -> bool: ...
    @property
    def record(self) -> Path | None: ...


class _Campaign:
    """What the searches on one device share."""

    def __init__(self, rig: Rig) -> None:
        self.sandbox = Sandbox(rig)
        self.failures: dict[Family, Failure] = {}


def families(options: Options) -> list[Family]:
    return [family for family in FAMILIES if family.focus is not Focus.MIXED or options.soak or options.sequence]


def search(case: Case, family: Family, options: Options) -> None:
    """Run the family's sequences. The case's record is left with the one that failed, shrunk, or else the last."""
    if family.focus is Focus.DEVICES:
        case.rig.pairing()
    if "sequences" not in case.rig.notes:
        case.rig.notes["sequences"] = _Campaign(case.rig)
    _Search(case, family, options, case.rig.notes["sequences"]).run()


class _Search:
    def __init__(self, case: Case, family: Family, options: Options, campaign: _Campaign) -> None:
        self._case = case
        self._family = family
        self._options = options
        self._campaign = campaign
        self._runs = 0
        self._largest = min(case.device.max_alloc, max(available_bytes() // 4, MODEST_SIZE))
        has_hung = any(failure.status == "timeout" for failure in campaign.failures.values())
        self._patience = options.timeout or (CONFIRMING_SECONDS if has_hung else _HANG_SECONDS)

    def run(self) -> None:
        doubted: tuple[Script, Failure] | None = None
        for script in self._scripts():
            failure = self._attempt_within_means(script)
            if failure and failure.status != "warn":
                self._report(script, failure)
            if failure and not doubted:
                doubted = script, failure
        if doubted:
            self._report(*doubted)
        self._record(self._campaign.sandbox.journal.steps())

    def _scripts(self) -> Iterable[Script]:
        family, options = self._family, self._options
        if options.sequence:
            return self._for_a_time(repeat(parse_code(options.sequence)), options.soak or _REPLAY_SECONDS)
        family = family.avoiding(self._campaign.failures)
        if not options.soak:
            return fixed_scripts(family, options.seed)
        from pytest_clmem.sequences.drawing import drawn_scripts  # Hypothesis is slow to import

        share = _WEIGHTS.get(family.focus, 1) / sum(_WEIGHTS.get(other.focus, 1) for other in FAMILIES)
        drawn = drawn_scripts(family, options.seed, lambda: self._largest)
        seconds = options.soak * (1 - GROWTH_SHARE) * share
        return chain(fixed_scripts(family, options.seed), self._for_a_time(drawn, seconds))

    def _for_a_time(self, scripts: Iterator[Script], seconds: float) -> Iterator[Script]:
        started = said = time.monotonic()
        for script in scripts:
            yield script
            now = time.monotonic()
            over = now - started >= seconds
            if over or now - said >= _PROGRESS_SECONDS:
                said = now
                done = f"{counted(self._runs, 'sequence')} in {now - started:.1f} s of {seconds:.1f} s"
                self._case.rig.say(f"{self._family}: {done}")
            if over:
                return

    def _attempt_within_means(self, script: Script) -> Failure | None:
        """A driver may run out of room below its allocation limit, so the search then goes on with less."""
        while True:
            try:
                return self._attempt(script, self._patience)
            except Inconclusive:
                if script.large <= MODEST_SIZE:
                    raise
                self._largest = script.large // 2
                self._case.rig.say(f"{self._family}: no room for {script.large} bytes; trying half")
                script = script._replace(large=self._largest)

    def _attempt(self, script: Script, patience: float) -> Failure | None:
        self._runs += 1
        # Each run has its own data, or memory recycled from the run before could hold the expected bytes.
        salt = f"{self._options.seed} {self._family} {self._runs}"
        return self._campaign.sandbox.run(script, salt, patience, self._options.check_calls)

    def _report(self, script: Script, failure: Failure) -> NoReturn:
        finding = self._look_into(script, failure)
        failure = finding.failure
        self._campaign.failures[self._family] = failure._replace(steps=())
        self._record(failure.steps)
        detail = "\n".join(filter(None, [failure.detail, _account(finding)]))
        self._case.findings["rerun"] = [f"--clmem-sequence={finding.script.code()}"]
        if failure.status in ("crash", "timeout"):
            raise Casualty(failure.status, failure.summary, detail)
        raise (Doubt if failure.status == "warn" else Violation)(failure.kind, failure.summary, detail)

    def _look_into(self, script: Script, failure: Failure) -> Finding:
        is_known = any(matches(pattern, f"{failure.status}: {failure.summary}") for pattern in self._case.known)
        if is_known and not (self._options.record or self._options.sequence):
            return Finding(script, failure, Rate(0, 0))
        seen = any(map(failure.is_like, self._campaign.failures.values()))
        seconds = _SHRINK_AGAIN_SECONDS if seen else SHRINK_SECONDS
        self._case.rig.say(f"{self._family}: {failure.summary}; shrinking for up to {seconds:g} s")
        inquiry = Inquiry(self._attempt, self._campaign.sandbox.restart, self._patience, seconds)
        return inquiry.look_into(script, failure)

    def _record(self, steps: Iterable[Step]) -> None:
        journal = self._case.calls.journal
        for step in steps:
            place = journal.begin(step[:-1])
            if step.status is not None:
                journal.finish(place, step.status)


def _account(finding: Finding) -> str:
    size, (failures, runs) = counted(count_commands(finding.failure.steps), "command"), finding.rate
    if not runs:
        return (
            f"The sequence has {size}. The baseline knows this case, so it was not shrunk; the commands below do that."
        )
    rate = f"The sequence has {size}, and failed in {failures} of {counted(runs, 'rerun')}"
    if not failures:
        return f"{rate}: the fault is rare, or depends on what the process did before."
    return f"{rate}." if failures == runs else f"{rate}: the fault comes and goes."
