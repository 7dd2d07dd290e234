"""The bibliography lists what the manual and the methods paragraphs cite, and nothing else."""

import re
from pathlib import Path

from sigpca.report.references import REFERENCES

DOCS = Path(__file__).parent.parent / "docs"
NAME = r"(?:de\s)?[A-Z][\w-]+"
CITATION = re.compile(rf"({NAME})(?:\set\sal\.|\s&\s{NAME})?(?:,\s|\s\()((?:19|20)\d\d)[);\]]")
ENTRY = re.compile(rf"^- ({NAME}).*?\((\d{{4}})\)", re.MULTILINE)


def test_every_citation_has_an_entry_and_every_entry_is_cited():
    pages = [DOCS / "studies.md", *DOCS.glob("methods/*.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages] + [f"({cited})" for cited in REFERENCES]
    cited = set(CITATION.findall(" ".join(" ".join(texts).split())))
    assert cited == set(ENTRY.findall((DOCS / "bibliography.md").read_text(encoding="utf-8")))
