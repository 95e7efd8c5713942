"""The settings of where a result goes."""

from dataclasses import KW_ONLY
from typing import Annotated

from causeqtl.base.settings import About, FilePath, settings
from causeqtl.execution.settings import Distributed


@settings
class Saving(Distributed):
    _: KW_ONLY
    output: Annotated[
        FilePath | None,
        About(
            "A folder to save the result in. The run keeps checkpoints there, to resume from.",
            recorded=False,
        ),
    ] = None
    force: Annotated[bool, About("Replace another run in that folder.", recorded=False)] = False
    keep_data: Annotated[
        bool,
        About(
            "Also save rows for individuals, readable by you alone: the values behind the networks "
            "and plots, and the names of dropped samples.",
            recorded=False,
        ),
    ] = False
