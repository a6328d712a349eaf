import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.internals import guard, unguard


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t1", " =1", "-", "'=1"])
def test_text_like_a_formula_gets_an_apostrophe(text):
    assert guard(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "-0.5", "-1e-07", "-inf", "a=b", "'tis", ""])
def test_numbers_and_other_text_are_left_alone(text):
    assert guard(text) == text


@given(st.text("'=-+1. a\t", max_size=5))
def test_guarding_can_be_undone(text):
    assert unguard(guard(text)) == text
