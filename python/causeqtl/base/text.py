"""Names: their order, and the control characters that no line-based or XML file can hold."""

import re

_CONTROL = "\\x00-\\x1f\\x7f-\\x9f"
# Also a backslash that would read as the start of such a code.
_ESCAPED = re.compile(rf"[{_CONTROL}]|\\(?=x[0-9a-f]{{2}})")
_CODE = re.compile(r"\\x([0-9a-f]{2})")


def printable(text: str) -> str:
    """With codes such as \\x0d in their place."""
    return _ESCAPED.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def restored(text: str) -> str:
    """Undoes `printable`."""
    return _CODE.sub(lambda found: chr(int(found[1], 16)), text)


def natural_order(name: str) -> list[tuple[bool, int, str]]:
    """A key that puts chr2 before chr10."""
    return [
        (not part.isdecimal(), int(part) if part.isdecimal() else 0, part)
        for part in re.findall(r"\d+|\D+", name)
    ]
