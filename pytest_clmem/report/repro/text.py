"""Writing C: strings, comments, long lines, and leaving out what nothing uses."""

from __future__ import annotations

import re
import textwrap

from pytest_clmem.model.text import one_line

WIDTH = 116

_NOT_CODE = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*.*?\*/', re.DOTALL)
_DEFINED = re.compile(r"#define (\w+)|^struct (\w+) \{|^\w[^\n=(\[;{]*?(\w+) ?[=(\[;]", re.MULTILINE)
_BREAKS = re.compile(r'"(?:\\.|[^"\\])*"|(, )')


def string(text: str) -> str:
    escaped = "".join(chr(byte) if 32 <= byte < 127 and byte != 92 else f"\\{byte:03o}" for byte in text.encode())
    return '"' + re.sub(r"\?(?=\?)", r"\\077", escaped).replace('"', '\\"').replace("\\012", "\\n") + '"'


def comment_lines(text: str, indent: str = "") -> list[str]:
    """Any text as lines that cannot end a block comment, nor make a compiler warn."""
    harmless = re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", one_line(text))
    options = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.wrap(harmless, WIDTH - 3, subsequent_indent=indent, **options)  # type: ignore[arg-type]


def wrapped(line: str) -> str:
    """Break a long statement after commas."""
    lines, indent = [], " " * (len(line) - len(line.lstrip()) + 8)
    while len(line) > WIDTH:
        places = [found.end() for found in _BREAKS.finditer(line) if found[1]]
        if not places:
            break
        place = max((place for place in places if place <= WIDTH + 1), default=places[0])
        lines.append(line[: place - 1])
        line = indent + line[place:]
    return "\n".join([*lines, line])


def identifiers(code: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", _NOT_CODE.sub(" ", code)))


def needed(definitions: str, wanted: set[str]) -> str:
    """Keep the paragraphs that define a wanted name, and those that they depend on, which come before them."""
    kept, wanted = [], set(wanted)
    for paragraph in reversed(re.split(r"\n{2,}", definitions.strip())):
        defined = {name for names in _DEFINED.findall(_NOT_CODE.sub('""', paragraph)) for name in names if name}
        if defined & wanted or not defined:
            kept.append(paragraph)
            wanted |= identifiers(paragraph)
    return "\n\n".join(reversed(kept))
