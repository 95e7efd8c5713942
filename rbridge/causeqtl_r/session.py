"""Starting R. Users' names and values reach it only as data, never as code."""

import os
import shutil
from functools import cache
from importlib.resources import files
from typing import Any

from causeqtl import InputError

_INSTALL = (
    "Install R and deal (Debian or Ubuntu: `apt install r-base-dev r-cran-deal`; elsewhere R from "
    'cran.r-project.org, then `install.packages("deal")`), and then the bridge: '
    "`pip install 'rpy2>=3.5.17,<3.6'`."
)


class RUnavailableError(InputError):
    """R, rpy2 or an R package is missing. The message says what to install."""


@cache
def robjects() -> Any:
    if not os.environ.get("R_HOME") and not shutil.which("R"):
        raise RUnavailableError(f"R was not found. {_INSTALL}")
    library_path = os.environ.get("LD_LIBRARY_PATH")
    try:
        import rpy2.robjects
    except Exception as error:  # a mismatch with R shows as any of several errors
        raise RUnavailableError(f"rpy2 could not start R ({error}). {_INSTALL}") from error
    finally:
        # rpy2 adds R's libraries to this path. A Python started later could then load the wrong
        # libpython, so the path is put back as it was.
        if library_path is None:
            os.environ.pop("LD_LIBRARY_PATH", None)
        else:
            os.environ["LD_LIBRARY_PATH"] = library_path
    return rpy2.robjects


def require_package(name: str) -> None:
    if not robjects().r["requireNamespace"](name, quietly=True)[0]:
        raise RUnavailableError(
            f'The R package {name} is missing. In R, run `install.packages("{name}")`.'
        )


@cache
def r_function(file: str, name: str) -> Any:
    """Gives a function that one of this package's R files defines."""
    r = robjects().r
    code = files("causeqtl_r").joinpath(f"{file}.R").read_text(encoding="utf-8")
    scope = r["new.env"]()
    r["eval"](r["parse"](text=code), scope)
    return scope[name]
