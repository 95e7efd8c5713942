"""The `causeqtl` command."""

import io
import sys

from causeqtl.base.errors import InputError
from causeqtl.cli.overview import COMMANDS, overview


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    if any(argument in COMMANDS for argument in sys.argv[1:]):
        from causeqtl.cli.commands import app  # slow, since it imports all the analyses
    else:
        app = overview()
    try:
        app(prog_name="causeqtl")
    except (InputError, OSError) as error:
        print(f"causeqtl: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
