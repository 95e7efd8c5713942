"""The public function `reproduce`."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd

from causeqtl.base import checks
from causeqtl.base.files import require_new, written_whole
from causeqtl.base.limits import FEWEST_SAMPLES, MOST
from causeqtl.base.settings import About, FilePath, from_keywords, settings
from causeqtl.execution.runtime import Runtime
from causeqtl.execution.settings import Running
from causeqtl.papers.experiment import Chart, Experiment
from causeqtl.papers.ial import IAL
from causeqtl.papers.npars import MOST_REPLICATES, NPARS
from causeqtl.results.tsv import write_table

EXPERIMENTS = {"npars": NPARS, "ial": IAL}
TABLE = "recovery.tsv"


@settings
class ReproduceSettings(Running):
    paper: Annotated[Literal["npars", "ial"], About("npars or ial.")]
    output: Annotated[FilePath, About("The folder for the table and the figures.")]
    _: KW_ONLY
    samples: Annotated[
        Sequence[int] | int | None, About("The sizes of the studies. By default, the paper's.")
    ] = None
    replicates: Annotated[
        int | None,
        About("Studies for each point of a figure: 20 for npars, 10 for ial.", 1, MOST_REPLICATES),
    ] = None
    noise_variance: Annotated[
        float | None, About("Of each gene. By default, the paper's: 3.6 or 0.01.", 0)
    ] = None
    force: Annotated[bool, About("Replace files of the same names there.")] = False


@from_keywords(ReproduceSettings)
def reproduce(given: ReproduceSettings) -> pd.DataFrame:
    """Repeats the simulation study of the nPARS or the IAL paper, and draws its figures.

    Returns:
        Each method's mean recovery of the planted networks, at each point of the figures.

    Example:
        >>> recovery = cq.reproduce("ial", "ial-paper", samples=100, replicates=1)
        >>> sorted(set(recovery["method"]))
        ['IAL1', 'IAL2', 'SML']
    """
    experiment = _as_asked(given)
    folder = Path(given.output).expanduser()
    figure_paths = [folder / f"{chart.name}.pdf" for chart in experiment.charts]
    require_new(folder, [folder / TABLE, *figure_paths], given.force)
    folder.mkdir(parents=True, exist_ok=True)  # a bad path should fail before the long part

    recovery = experiment.run(Runtime(given.threads, given.progress)).reset_index()
    with written_whole(folder / TABLE) as unfinished:
        write_table(recovery, unfinished)
    for chart, path in zip(experiment.charts, figure_paths, strict=True):
        _save_chart(chart, recovery, path)
    return recovery


def _as_asked(given: ReproduceSettings) -> Experiment:
    experiment = EXPERIMENTS[given.paper]
    if given.samples is not None:
        experiment = replace(experiment, samples=_sample_sizes(given.samples))
    if given.replicates is not None:
        experiment = replace(experiment, replicates=given.replicates)
    if given.noise_variance is not None:
        experiment = replace(experiment, noise_variance=given.noise_variance)
    return experiment


def _sample_sizes(samples: Sequence[int] | int) -> list[int]:
    """Checks the sizes, which the command line gives as text."""
    typed = pd.to_numeric(pd.Series(checks.names(samples), dtype=object), errors="coerce")
    sizes = typed.tolist() if len(typed) and typed.notna().all() else [samples]
    checked = {
        checks.whole_number("Each of samples", size, FEWEST_SAMPLES, MOST["samples"])
        for size in sizes
    }
    return sorted(checked)


def _save_chart(chart: Chart, recovery: pd.DataFrame, path: Path) -> None:
    from causeqtl.render.recovery import draw_recovery
    from causeqtl.render.style import save

    shown = recovery[recovery["method"].isin(chart.methods)]
    save(draw_recovery(shown, chart.rows, chart.columns, chart.measures), path)
