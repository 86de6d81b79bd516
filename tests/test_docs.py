"""The manual's examples run, and its links lead somewhere."""

import re

import pytest

from tests.running import ROOT

PAGES = [ROOT / "README.md", ROOT / "reports" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_examples_pass(suite, tmp_path, page):
    (tmp_path / "test_example.py").write_text(
        "\n".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
    )
    ran = suite("test_example.py", "--clmem-check-calls", mode="separate,junk,late")
    assert ran.status == 0, ran


def test_links_lead_to_files_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
