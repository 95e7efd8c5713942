"""The bridge from Python to R, through rpy2. Importing it does not start R."""

from causeqtl_r.convert import to_r, write_rds
from causeqtl_r.deal import deal_scores
from causeqtl_r.session import RUnavailableError
from causeqtl_r.validation import Validation, validate

__all__ = ["RUnavailableError", "Validation", "deal_scores", "to_r", "validate", "write_rds"]
