"""The entry point of the `frugalfit` command and of `python -m frugalfit`."""

import sys

# Shells report this status for a program that Ctrl-C ended: 128 plus the number of SIGINT.
_INTERRUPTED = 130


def main() -> None:
    """Run the command line. It is imported here, so that Ctrl-C during its slow imports prints no traceback."""
    try:
        from frugalfit import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)


if __name__ == "__main__":
    main()
