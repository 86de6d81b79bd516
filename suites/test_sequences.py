"""Faults that need a particular order of legal commands, or many repeats."""

from pytest_clmem.cases import MAP_MODES, PAGE, STORAGE, Case, MemFlag, rule, vary
from pytest_clmem.sequence_cases import GROWTH_SHARE, Family, Settings, families, search, watch_growth


@rule("SEQ-RANDOM")
@vary(family=families)
def test_random_sequences(clmem_case: Case, family: Family, settings: Settings) -> None:
    """Legal commands in any order leave the contents that the model expects."""
    search(clmem_case, family, settings)


@rule("SEQ-MEMORY-GROWTH")
@vary(storage=lambda settings: STORAGE if settings.soak else ())
def test_memory_settles(clmem_case: Case, storage: MemFlag, settings: Settings) -> None:
    """Only in a soak: creating, mapping and releasing gives back what it takes."""

    def cycle(case: Case) -> None:
        buffer = case.buffer(16 * PAGE, flags=storage)
        for mode in MAP_MODES[::2]:
            with buffer.map(mode) as view:
                view.use()
        case.queue.finish()
        buffer.release()

    watch_growth(clmem_case, cycle, settings.soak * GROWTH_SHARE / len(STORAGE))
