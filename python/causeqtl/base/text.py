"""Text for people and files: the order of names, control characters, and probabilities."""

import re

_CONTROL = "\\x00-\\x1f\\x7f-\\x9f"
# A control character is escaped, and so is a backslash that would read as the start of a code.
_ESCAPED = re.compile(rf"[{_CONTROL}]|\\(?=x[0-9a-f]{{2}})")
_CODE = re.compile(r"\\x([0-9a-f]{2})")


def printable(text: str) -> str:
    """Replaces control characters by codes such as \\x0d."""
    return _ESCAPED.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def restored(text: str) -> str:
    """Undoes `printable`."""
    return _CODE.sub(lambda match: chr(int(match[1], 16)), text)


def short_probability(probability: float) -> str:
    """Writes a probability to two decimals, without ever claiming 0 or 1."""
    if probability < 0.005:
        return "<0.01"
    if probability >= 0.995:
        return ">0.99"
    return f"{probability:.2f}"


def natural_order(name: str) -> list[tuple[bool, int, str]]:
    """Gives a sorting key that puts chr2 before chr10."""
    return [
        (not part.isdecimal(), int(part) if part.isdecimal() else 0, part)
        for part in re.findall(r"\d+|\D+", name)
    ]
