import pytest

from tests.internals import environment


@pytest.mark.parametrize("text", ["0", "-2", "many", "1.5"])
def test_a_thread_count_that_is_no_positive_whole_number_is_refused(text, monkeypatch):
    monkeypatch.setenv("COVEY_THREADS", text)
    with pytest.raises(ValueError, match="COVEY_THREADS"):
        environment.thread_count()


def test_the_thread_count_follows_the_variable_or_else_the_cores(monkeypatch):
    monkeypatch.setenv("COVEY_THREADS", " 37 ")
    assert environment.thread_count() == 37
    monkeypatch.setenv("COVEY_THREADS", "")
    assert environment.thread_count() >= 1


def test_a_compile_switch_that_is_neither_yes_nor_no_is_refused(monkeypatch):
    monkeypatch.setenv("COVEY_COMPILE", "maybe")
    with pytest.raises(ValueError, match="COVEY_COMPILE"):
        environment.compiling()


def test_the_cache_folder_is_made_on_demand(tmp_path, monkeypatch):
    monkeypatch.setenv("COVEY_CACHE_DIR", str(tmp_path / "a" / "b"))
    assert environment.cache_folder() == tmp_path / "a" / "b"
    assert list((tmp_path / "a" / "b").iterdir()) == []
