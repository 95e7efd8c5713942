"""Let the user state how an input is to be read, where the file leaves that open."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from causeqtl.base import checks
from causeqtl.base.errors import InputError
from causeqtl.base.settings import Names


@dataclass(frozen=True)
class Table:
    """A Table pairs any input of a Study with options that say how to read it.

    Use one where the layout cannot be detected. An error that needs one shows the call.

    Args:
        path: A file, or a data frame.
        id_column: The column of IDs; "" for a first column, or an index, that has no name.
        samples_in: rows or columns.
        sheet: Of a workbook.
        columns: Read only these traits, covariates, genes or SNPs.
        categories: Covariates that are categories, although they hold numbers.
        roles: Which column is which, such as {"effect_allele": "A1"} for a GWAS.
        strand: forward, if a GWAS and the genotypes both give alleles on the forward strand. A/T
            and C/G variants are then matched by their letters.

    Example:
        >>> simulated = cq.simulate("two_path", samples=100)
        >>> sheet = simulated.phenotypes.assign(cage=[1, 2] * 50)
        >>> cages = cq.Table(sheet, columns="cage", categories="cage")
        >>> study = cq.Study(simulated.genotypes, simulated.expression, sheet, cages)
        >>> sorted(set(study.covariates["cage"]))
        ['1', '2']
    """

    path: Any
    id_column: str | None = None
    samples_in: Literal["rows", "columns"] | None = None
    sheet: str | None = None
    columns: Names | None = None
    categories: Names | None = None
    roles: Mapping[str, str] | Names | None = None
    strand: Literal["forward"] | None = None

    def __post_init__(self) -> None:
        if self.samples_in is not None:
            checks.choice("samples_in", self.samples_in, ("rows", "columns"))
        if self.strand is not None:
            checks.choice("strand", self.strand, ("forward",))
        if isinstance(self.path, Table):
            raise InputError("A Table takes a file or a data frame, not another Table.")

    @property
    def stated_roles(self) -> dict[str, str]:
        """Return `roles` as a dictionary, also if it was given as ROLE=COLUMN."""
        if self.roles is None:
            return {}
        if isinstance(self.roles, Mapping):
            return {role: checks.identifier(name) for role, name in self.roles.items()}
        column_of_role = {}
        for statement in checks.names(self.roles):
            role, _, name = statement.partition("=")
            column_of_role[role] = name
        return column_of_role

    @property
    def choices(self) -> dict[str, object]:
        """Return the reading options that were set, by name."""
        fields = vars(self).items()
        return {name: value for name, value in fields if name != "path" and value is not None}


def how_to_say(role: str, name: str, value: str) -> str:
    """Word the end of an error message: the call and the option that resolve the ambiguity."""
    return f'give cq.Table(…, {name}="{value}") as the {role} (--read "{role}.{name}={value}").'
