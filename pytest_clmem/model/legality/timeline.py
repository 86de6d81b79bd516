"""Which host steps and commands are certain to happen before which.

Actions are sorted into chains, each totally ordered, and an action's clock holds the last position that precedes
it on every chain. Chains are reused, so a clock is only as long as the record is concurrent.

A command behind an unset user event is *held*: it has no place in the order until the event is set.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import count

from pytest_clmem.model.legality.breaches import Breaches

Clock = dict[int, int]


@dataclass(eq=False, slots=True)
class Action:
    """A step of a host thread, or a command."""

    step: int
    clock: Clock
    chain: int = -1
    position: int = 0

    @property
    def is_held(self) -> bool:
        return not self.position

    def precedes(self, other: Action) -> bool:
        return 0 < self.position <= other.clock.get(self.chain, 0)


@dataclass(eq=False, slots=True)
class Command(Action):
    """A command, or with no queue a user event."""

    queue: Queue | None = None
    after: Sequence[Command] = ()
    holds: int = 0
    followers: list[Command] = field(default_factory=list)
    checks: list[Callable[[], None]] = field(default_factory=list)
    was_polled: bool = False

    @property
    def is_flushed(self) -> bool:
        return self.queue is None or self.step <= self.queue.flushed_at

    def when_placed(self, check: Callable[[], None]) -> None:
        if self.is_held:
            self.checks.append(check)
        else:
            check()


@dataclass(eq=False)
class Queue:
    name: str
    in_order: bool
    barrier: Command | None = None  # every later command follows this one
    loose_ends: list[Command] = field(default_factory=list)  # these follow every other command of the queue
    flushed_at: int = -1


@dataclass(eq=False)
class _Thread:
    chain: int
    clock: Clock
    awaited: list[tuple[int, Command]] = field(default_factory=list)


def _merge(clock: Clock, other: Clock) -> None:
    for chain, position in other.items():
        if clock.get(chain, 0) < position:
            clock[chain] = position


class Timeline:
    def __init__(self, breaches: Breaches) -> None:
        self._breaches = breaches
        self._chains = count()
        self._tips: Clock = {}  # the last position on each chain of commands
        self._threads: dict[str, _Thread] = {}
        self._thread = self._thread_named("")
        self._unflushed: list[tuple[Command, Command]] = []  # a command, and one on another queue behind it
        self.held: dict[Command, None] = {}
        self.now = Action(0, {})

    def begin(self, step: int, thread: str) -> None:
        """Make `now` the next step of a host thread."""
        current = self._thread = self._thread_named(thread)
        self._settle(current)
        position = current.clock[current.chain] = current.clock.get(current.chain, 0) + 1
        self.now = Action(step, current.clock, current.chain, position)

    def end(self) -> None:
        for thread in self._threads.values():
            self._settle(thread)

    def spawn(self, threads: Iterable[str]) -> None:
        for name in threads:
            _merge(self._thread_named(name).clock, self.now.clock)

    def join(self, threads: Iterable[str]) -> None:
        for thread in map(self._thread_named, threads):
            self._settle(thread)
            _merge(self.now.clock, thread.clock)

    def enqueue(self, queue: Queue, wait: Sequence[Command], after_all: bool = False) -> Command:
        after = [*([queue.barrier] if queue.barrier else []), *wait, *(queue.loose_ends if after_all else [])]
        command = Command(self.now.step, dict(self.now.clock), queue=queue, after=after)
        if after_all or queue.in_order:
            queue.loose_ends = []
        queue.loose_ends.append(command)
        if queue.in_order:
            queue.barrier = command
        self._unflushed += [(e, command) for e in wait if e.queue is not queue and not e.is_flushed]
        for earlier in after:
            if earlier.is_held:
                earlier.followers.append(command)
                command.holds += 1
        if command.holds:
            self.held[command] = None
        else:
            self._place(command)
        return command

    def user_event(self) -> Command:
        return Command(self.now.step, {})

    def set_user_event(self, event: Command) -> None:
        ready = [event] if event.queue is None and event.is_held else []
        for command in ready:
            _merge(command.clock, self.now.clock)
            self._place(command)
            self.held.pop(command, None)
            for check in command.checks:
                check()
            for follower in command.followers:
                follower.holds -= 1
                if not follower.holds:
                    ready.append(follower)

    def flush(self, queue: Queue | None) -> None:
        if queue:
            queue.flushed_at = self.now.step

    def wait(self, commands: Iterable[Command]) -> None:
        """Block the host on these commands, flushing their queues.

        The wait takes effect at the thread's next step, as another thread may first have to set a user event.
        """
        for command in commands:
            self.flush(command.queue)
            self._thread.awaited.append((self.now.step, command))

    def learn_of(self, commands: Iterable[Command]) -> None:
        """The host knows from a callback that these commands are complete."""
        for command in commands:
            _merge(self.now.clock, command.clock)
        self._check_flushes(self.now)

    def _thread_named(self, name: str) -> _Thread:
        if name not in self._threads:
            self._threads[name] = _Thread(next(self._chains), {})
        return self._threads[name]

    def _place(self, command: Command) -> None:
        chain = command.chain = self._chain_for(command)
        for earlier in command.after:
            _merge(command.clock, earlier.clock)
        command.position = command.clock[chain] = self._tips[chain] = self._tips.get(chain, 0) + 1

    def _chain_for(self, command: Command) -> int:
        """Extend a chain that ends on this queue, else one that the host has seen the end of, else start one."""
        for earlier in command.after:
            if earlier.queue is command.queue and self._tips[earlier.chain] == earlier.position:
                return earlier.chain
        for chain, position in command.clock.items():
            if self._tips.get(chain) == position:
                return chain
        return next(self._chains)

    def _settle(self, thread: _Thread) -> None:
        if not thread.awaited:
            return
        for step, command in thread.awaited:
            if command.is_held:
                self._breaches.add("U-DEADLOCK", step, "The host waits for a user event that nothing has set.")
            else:
                _merge(thread.clock, command.clock)
        self._check_flushes(Action(thread.awaited[-1][0], thread.clock))
        thread.awaited.clear()

    def _check_flushes(self, host: Action) -> None:
        unflushed, self._unflushed = self._unflushed, []
        for earlier, command in unflushed:
            if earlier.queue is None or earlier.is_flushed:
                continue
            if command.precedes(host):
                sentence = f"It waits on an event of {earlier.queue.name}, which was not flushed in time."
                self._breaches.add("U-NO-FLUSH", command.step, sentence)
            else:
                self._unflushed.append((earlier, command))
