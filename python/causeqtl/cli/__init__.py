"""The `causeqtl` command."""

import io
import sys

from causeqtl.base.errors import InputError
from causeqtl.cli.commands import app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")
    try:
        app(prog_name="causeqtl")
    except (InputError, OSError) as error:
        print(f"causeqtl: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
