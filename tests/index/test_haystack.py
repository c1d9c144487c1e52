from hypothesis import given
from hypothesis import strategies as st

from index.store.haystack import Haystack


@given(st.lists(st.text("aAbİ\n", max_size=5)), st.text("abi\n", min_size=1, max_size=3))
def test_it_finds_what_a_look_at_each_string_would(strings, part):
    assert Haystack(strings).holding(part) == [string for string in strings if part in string.lower()]
