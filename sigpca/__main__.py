"""``python -m sigpca`` is the ``sigpca`` command."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="sigpca")
