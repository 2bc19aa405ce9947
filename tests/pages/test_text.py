import re
from string import Formatter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hab_ray.config import THRESHOLD_SETS, Target
from hab_ray.pages.rounding import amount, chance
from hab_ray.pages.text import WORDS, as_given, say


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_built_in_level_has_words():
    assert {f"level.{level}" for levels in THRESHOLD_SETS.values() for level in levels} <= set(
        WORDS
    )


def test_every_headline_has_a_past_tense():
    assert {f"past_{key}" for key in WORDS if key.startswith("headline.")} <= set(WORDS)


def test_every_sentence_has_both_languages_with_the_same_facts():
    for key, text in WORDS.items():
        assert fields(text.en) == fields(text.ko), key
        assert not re.search("[가-힣]", text.en), key
        assert re.search("[가-힣]", text.ko) or not re.search(
            "[a-z]{3}", re.sub(r"{.*?}", "", text.en)
        ), key


def test_no_korean_particle_that_varies_follows_a_name():
    for key, text in WORDS.items():
        assert not re.search(r"{(names?|stations|level|list|unit)}[은는이가을를와과]\b", text.ko), (
            key
        )


def test_one_takes_the_singular():
    assert [say("word.weeks_ahead", n=n).en for n in (1, 2)] == ["1 week ahead", "2 weeks ahead"]


def test_a_name_loses_its_control_codes_and_is_never_a_template():
    name = as_given("\x1b[2J{total}\u202e")
    assert say("point.with_chance", name=name, chance="5%").en == "[2J{total} (5%)"


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0, "0"), (7.4, "7"), (12_347, "12,000"), (996, "990"), (1_000, "1,000"), (9_999, "9,900")],
)
def test_counts_are_rounded_as_a_forecaster_would(value, shown):
    assert amount(value, Target()) == shown


@given(st.floats(1e-4, 5e7), st.sampled_from([0.25, 1.25, 15, 1000, 12_500]))
def test_rounding_stays_close_and_on_its_side_of_a_threshold(value, threshold):
    target = Target(column="biovolume", unit="mm³/L", thresholds={"high": threshold})
    shown = float(amount(value, target).replace(",", ""))
    assert shown == pytest.approx(value, rel=0.1)
    assert (shown >= threshold) == (value >= threshold)


@given(st.integers(0, 200))
def test_a_chance_is_never_certain_and_adds_up_with_its_complement(paths):
    shown = chance(paths / 200), chance(1 - paths / 200)
    assert not {"0%", "100%"} & set(shown)
    percents = [int(text.strip("<>%")) for text in shown]
    assert sum(percents) == 100
    coarse = shown[0][0] in "<>" or 0 < abs(paths - 100) < 5
    assert abs(percents[0] - paths / 2) <= (5 if coarse else 2.5)
    assert (percents[0] >= 50) == (paths >= 100)
