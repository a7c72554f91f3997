"""`python -m unsee`, the same as the `unsee` command."""

from unsee.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
