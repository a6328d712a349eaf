"""A short file with an accent or two is where a guess at the encoding goes wrong."""

import pytest

from tests.internals import decode

WESTERN = ["é", "Zoë", "größe", "€5", "\u201cx\u201d", "½", "ÀÉ", "\u00a0"]
UTFS = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("encoding", [*UTFS, "cp1252"])
def test_a_short_text_is_read_as_it_was_written(encoding):
    for word in WESTERN + (["日本", "Жук", "Łódź", "😀"] if encoding in UTFS else []):
        for text in (f"#{word}", f'{{"a":"{word}"}}', f"name,seed\r\n{word},1\r\n"):
            assert decode(text.encode(encoding)) == text


def test_an_empty_file_is_empty_text_and_logs_nothing(caplog):
    assert decode(b"") == "" and not caplog.records
