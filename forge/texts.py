"""Text files other than Python source: they are UTF-8, or an error names them."""

from pathlib import Path

from .errors import ForgeError


def decode(data: bytes, name: object) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ForgeError(f"{name} is not UTF-8: {error}. Save it as UTF-8.") from None


def read_text(path: Path) -> str:
    return decode(path.read_bytes(), path)
