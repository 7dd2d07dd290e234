"""Fill the reports' templates. All text that goes in is escaped."""

import platform
from functools import cache
from importlib.metadata import version
from typing import Any

from .. import __version__

# The libraries whose versions can change a result or a figure.
LIBRARIES = ("numpy", "scipy", "mne", "pandas", "matplotlib")


@cache
def versions(*others: str) -> dict[str, str]:
    """Return the versions of sigpca, Python, the usual libraries and these others."""
    own = {"sigpca": __version__, "Python": platform.python_version()}
    return own | {name: version(name) for name in (*LIBRARIES, *others)}


def render(template: str, **values: Any) -> bytes:
    import jinja2

    loader = jinja2.PackageLoader(__package__, ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
    return pages.get_template(template).render(**values).encode(errors="replace")
