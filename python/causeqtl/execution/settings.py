"""The settings of how an analysis runs."""

from dataclasses import KW_ONLY
from typing import Annotated, Any

from causeqtl.base.settings import About, settings


@settings
class Running:
    _: KW_ONLY
    threads: Annotated[
        int | None, About("By default, every processor available.", 1, 1024, recorded=False)
    ] = None
    progress: Annotated[
        bool | None,
        About(
            "Report on standard error. In Python, by default only on a terminal.", recorded=False
        ),
    ] = None


@settings
class Distributed(Running):
    _: KW_ONLY
    client: Annotated[
        Any,
        About(
            "A Dask client, or its scheduler's address, to run on a cluster.",
            recorded=False,
            option="scheduler",
        ),
    ] = None
