from datetime import date, timedelta

from hab_ray.config import Target
from hab_ray.pages.stations import StationOutlook, Week, levels_of
from hab_ray.pages.summary import headline, points
from hab_ray.pages.text import as_given

ORIGIN = date(2024, 7, 1)


def station(name, level, caution, warning=(0, 0, 0, 0), median=500, age=0):
    """`caution` and `warning` are the chances of at least that level, week by week."""
    weeks = [
        Week(
            monday=ORIGIN + timedelta(weeks=n + 1),
            passed=False,
            verified=True,
            median=median + n,
            low=0,
            high=12_347,
            above=[0, 0, 0],
            at_least=[1, caution[n], warning[n], 0],
            alert_by=max(caution[: n + 1]),
        )
        for n in range(4)
    ]
    now = levels_of(Target())[level]
    return StationOutlook(name, as_given(name), "", now, 0, ORIGIN, age, weeks, [])


def told(stations, language="en"):
    return {p.label.en: [line[language] for line in p.lines] for p in points(stations, Target())}


RIVER = [
    station("Quiet", 0, (0, 0, 0.1, 0.1)),
    station("Maybe", 0, (0, 0.1, 0.2, 0.34)),
    station("Heading", 0, (0, 0.4, 0.62, 0.8)),
    station("Rising", 1, (1, 1, 1, 1), (0.3, 0.7, 0.8, 0.8), median=23_456),
    station("Easing", 2, (1, 0.8, 0.3, 0.1), (0.6, 0.2, 0, 0)),
]


def test_the_sentences_say_who_when_and_how_surely():
    assert headline(RIVER).en == (
        "2 of 5 stations are at an alert-equivalent level. "
        "One more is likely to reach one within four weeks."
    )
    assert told(RIVER) == {
        "At a level": ["warning: Easing", "caution: Rising"],
        "Heading for a level": ["by the week of 22 Jul: Heading (60%)"],
        "Likely to go higher": ["to warning in the week of 15 Jul: Rising (70%)"],
        "Possible in 4 weeks": ["Maybe (35%)"],
        "Likely to go lower": ["to none in the week of 22 Jul: Easing (70%)"],
        "Highest forecast": [
            "about 23,000 cells/mL at Rising in the week of 29 Jul (80% range 0 to 12,000)"
        ],
    }


def test_korean_has_its_own_order_of_words():
    assert headline(RIVER).ko.startswith("5개 지점 중 2곳이 경보에 준하는 수준입니다.")
    assert told(RIVER, "ko")["Heading for a level"] == ["7월 22일 주까지: Heading(60%)"]


def test_a_quiet_river_and_a_lone_station_are_told_plainly():
    assert headline(RIVER[:2]).en.startswith("No station is at an alert-equivalent level, and none")
    assert headline(RIVER[3:]).en == "Both stations are at an alert-equivalent level."
    assert headline(RIVER[3:4]).en == "Rising is at an alert-equivalent level: caution."
    assert "is likely to reach one" in headline(RIVER[2:3]).en


def test_a_long_list_is_cut_short():
    many = [station(f"S{n}", 1, (1, 1, 1, 1)) for n in range(40)]
    assert told(many)["At a level"][0].endswith("S11 and 28 more")


def test_a_closed_station_stays_out_of_the_sentences_unless_all_are_closed():
    closed, late = (station("Old", 0, (0, 0.6, 0.8, 0.9), median=9e5, age=n) for n in (27, 26))
    assert (headline([*RIVER, closed]), told([*RIVER, closed])) == (headline(RIVER), told(RIVER))
    assert "2 of 6" in headline([*RIVER, late]).en
    assert "likely to reach" in headline([closed]).en
