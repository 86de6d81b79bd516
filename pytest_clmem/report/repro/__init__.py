"""Turns a call record into one standalone C program. `docs/reproducers.md` says what that program does."""

from pytest_clmem.report.repro.program import render_program
from pytest_clmem.report.repro.recording import Recording, load_recording

__all__ = ["Recording", "load_recording", "render_program"]
