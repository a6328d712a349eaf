"""Turning the bytes of a file that a person may have saved into text."""


def decode(content: bytes) -> str:
    """Return the text: as its byte-order mark says, or else UTF-8, or else Windows-1252."""
    from bs4.dammit import UnicodeDammit  # Here, since most runs read no text and it takes 40 ms.

    if not content:
        return ""  # Or the library logs a warning.
    return UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
