from tools import api


def test_public_names_and_signatures_are_the_pinned_ones():
    pinned, today = set(api.PINNED.read_text(encoding="utf-8").splitlines()), set(api.signatures())
    assert today == pinned, "If this change is meant: python -m tools.api --pin"


def test_reference_page_is_current():
    assert api.REFERENCE.read_text(encoding="utf-8") == api.reference(), "python -m tools.api"
