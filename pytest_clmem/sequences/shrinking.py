"""Makes a failing script short and plain.

Hypothesis's shrinker takes no time limit, and gives up on a failure that comes and goes. It also spares passing
runs, while here those are cheap and each crash costs a new process. So the boldest changes are tried first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from pytest_clmem.sequences.script import SLOTS_PER_ROOT, Script, Verb, Wish

_DETAILS = Wish._fields[3:]
_PLAINER_VERBS: dict[int, tuple[Verb, ...]] = {
    **dict.fromkeys((Verb.KERNEL_WRITE, Verb.COPY_IN, Verb.WRITE_RECT, Verb.FILL), (Verb.WRITE,)),
    **dict.fromkeys((Verb.KERNEL_READ, Verb.COPY_OUT, Verb.READ_RECT), (Verb.READ,)),
    **dict.fromkeys((Verb.KERNEL_COPY, Verb.COPY_RECT, Verb.COPY_RECT_WITHIN), (Verb.COPY, Verb.WRITE, Verb.READ)),
    **dict.fromkeys((Verb.COPY, Verb.MAP, Verb.TRANSFER_MAPPED), (Verb.WRITE, Verb.READ)),
}


def shrink(script: Script, still_fails: Callable[[Script], bool], in_time: Callable[[], bool]) -> Script:
    """The last script for which `still_fails` was true."""
    tried = {script}
    while True:
        before = script
        for changes in (_plainer_settings, _no_repeats, _shorter, _plainer_columns, _fewer_repeats, _plainer_wishes):
            candidates = changes(script)
            while (candidate := next(candidates, None)) is not None:
                if not in_time():
                    return script
                if candidate not in tried:
                    tried.add(candidate)
                    if still_fails(candidate):
                        script, candidates = candidate, changes(candidate)
        if script == before:
            return script


def _plainer_settings(script: Script) -> Iterator[Script]:
    yield Script(script.wishes)
    yield script._replace(large=0, dense=False)
    yield script._replace(second_device=0)
    yield script._replace(queues=0)


def _no_repeats(script: Script) -> Iterator[Script]:
    yield _keeping(script, [wish.verb != Verb.REPEAT for wish in script.wishes])


def _shorter(script: Script) -> Iterator[Script]:
    wishes, count = script.wishes, len(script.wishes)
    roots = dict.fromkeys(wish.slot // SLOTS_PER_ROOT for wish in wishes)
    for root in roots:
        yield _keeping(script, [wish.slot // SLOTS_PER_ROOT == root or wish.verb == Verb.REPEAT for wish in wishes])
    span = count // 2
    while span:
        for end in range(count, 0, -span):
            yield _keeping(script, [not end - span <= place < end for place in range(count)])
        span //= 2


def _keeping(script: Script, kept: Sequence[bool]) -> Script:
    """Drop wishes, without letting a repeat reach further back for that."""
    wishes = []
    for place, wish in enumerate(script.wishes):
        body = sum(kept[max(place - wish.length - 1, 0) : place])
        if kept[place] and wish.verb != Verb.REPEAT:
            wishes.append(wish)
        elif kept[place] and body:
            wishes.append(wish._replace(length=body - 1))
    return script._replace(wishes=tuple(wishes))


def _fewer_repeats(script: Script) -> Iterator[Script]:
    for place, wish in enumerate(script.wishes):
        if wish.verb == Verb.REPEAT:
            for times in (1, wish.style // 2, wish.style - 1):
                if 0 < times < wish.style:
                    yield _with(script, place, wish._replace(style=times))
            if wish.length:
                yield _with(script, place, wish._replace(length=wish.length - 1))
            if wish.style == 1:  # written out, its wishes can be dropped one by one
                body = [w for w in script.wishes[max(place - wish.length - 1, 0) : place] if w.verb != Verb.REPEAT]
                yield _with(script, place, *body)


def _plainer_columns(script: Script) -> Iterator[Script]:
    """The same change to every wish."""

    def changed(change: Callable[[Wish], Wish]) -> Script:
        return script._replace(wishes=tuple(w if w.verb == Verb.REPEAT else change(w) for w in script.wishes))

    for fields in (_DETAILS, ("order", "slow", "queue"), ("start", "length"), ("order",), ("slow",), ("blocking",)):
        yield changed(lambda wish, fields=fields: _zeroed(wish, fields))  # type: ignore[misc]


def _plainer_wishes(script: Script) -> Iterator[Script]:
    for place, wish in enumerate(script.wishes):
        if wish.verb != Verb.REPEAT:
            for plainer in _plainer(wish):
                yield _with(script, place, plainer)


def _plainer(wish: Wish) -> Iterator[Wish]:
    yield _zeroed(wish, _DETAILS)
    for verb in _PLAINER_VERBS.get(wish.verb, ()):
        yield wish._replace(verb=verb)
    for field in ("slot", "other"):
        slot = getattr(wish, field)
        yield wish._replace(**{field: slot - slot % SLOTS_PER_ROOT})
    for field in ("other", *_DETAILS):
        yield _zeroed(wish, (field,))


def _zeroed(wish: Wish, fields: Sequence[str]) -> Wish:
    return wish._replace(**dict.fromkeys(fields, 0))


def _with(script: Script, place: int, *wishes: Wish) -> Script:
    return script._replace(wishes=(*script.wishes[:place], *wishes, *script.wishes[place + 1 :]))
