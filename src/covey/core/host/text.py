"""Turning the bytes of a file that a person may have saved into text."""

import json


def decode(content: bytes) -> tuple[str, str]:
    """Return the text, and its encoding's name: a UTF if the bytes are valid in it, else legacy.

    The encodings are tried in a fixed order. Statistical detectors misread short files that have
    an accent or two, and the list ends in one that takes any bytes so that none is consulted.
    """
    from bs4.dammit import UnicodeDammit  # Here, since most runs read no text and it takes 40 ms.

    if not content:
        return "", "utf-8"  # Or the library logs a warning.
    found = UnicodeDammit(
        content, user_encodings=[json.detect_encoding(content), "cp1252", "latin-1"]
    )
    assert found.unicode_markup is not None and found.original_encoding is not None
    return found.unicode_markup, found.original_encoding
