"""The C++ core: arrays in, arrays out. compiled.pyi lists what it offers."""

from causeqtl._core.compiled import *  # noqa: F403
