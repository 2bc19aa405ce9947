import re
from dataclasses import replace
from datetime import date

import pytest

import hab_ray
from hab_ray.config import Settings
from hab_ray.data.reading import read_record
from hab_ray.data.record import from_log
from hab_ray.data.simulation import simulate
from hab_ray.evaluation.track_record import replayed
from hab_ray.pages.bulletin import bulletin
from tests.pages.outlooks import (
    CHLOROPHYLL,
    HOSTILE,
    SUMMER,
    TODAY,
    WINTER,
    as_other_target,
    outlook_of,
    renamed,
)

LEVELS = ["none", "caution", "warning", "outbreak"]
OVERFLOW = "document.documentElement.scrollWidth - innerWidth"


def number(text):
    return float(text.replace(",", ""))


def agrees(shown, chance):
    """Whether a chance on the page is the table's, to the nearest 5% on its side of even."""
    if shown in ("<5%", ">95%"):
        return chance < 0.05 if shown == "<5%" else chance > 0.95
    if 0.475 <= chance <= 0.525 and chance != 0.5:
        return shown == ("45%" if chance < 0.5 else "55%")
    return abs(number(shown.rstrip("%")) - 100 * chance) <= 2.5001


def texts(place, selector):
    return place.locator(selector).all_inner_texts()


@pytest.fixture(scope="module")
def sixteen(river_model):
    record = read_record(list(simulate(stations=16, years=3, seed=3)), Settings())
    outlook = outlook_of(river_model, record, drivers=True)
    return bulletin(outlook, TODAY, replayed(river_model, outlook.record, outlook.settings))


def test_every_number_is_the_tables(visit, whole_bulletin, outlook):
    page = visit(whole_bulletin)
    for code, rows in outlook.table.groupby("station"):
        card = page.locator(f'article[data-station="{code}"]')
        for part, column in {"median": "cells", "low": "cells_low", "high": "cells_high"}.items():
            shown = [number(text) for text in texts(card, f".{part} td")]
            assert shown == pytest.approx(rows[column].tolist(), rel=0.05)
        above = texts(card, ".above td")
        assert len(above) >= 4
        assert all(map(agrees, above, [*rows["p_1000"], *rows["p_10000"], *rows["p_1000000"]]))

        line = page.locator(f'#river [data-station="{code}"]')
        assert rows["alert_level"].iloc[0] in texts(line, ".now .level")[0].lower()
        assert number(*texts(line, ".sample")) == pytest.approx(rows["last_count"].iloc[0], 0.05)
        assert agrees(*texts(line, ".total"), rows["p_alert_by"].iloc[-1])
        weeks = zip(texts(line, ".week .level"), texts(line, ".chance"), strict=True)
        for (level, shown), row in zip(weeks, rows.to_dict("records"), strict=True):
            at = LEVELS.index(level.strip("▲ ").lower())
            chance = sum(row[f"chance_{name}"] for name in (LEVELS[at:] if at else LEVELS[:1]))
            assert agrees(shown, chance)
            assert chance >= 0.4999


def test_the_fan_is_drawn_where_the_table_says(visit, whole_bulletin, outlook):
    page = visit(whole_bulletin)
    drawn = page.locator(".chart svg").evaluate_all(
        """charts => charts.map(chart => [...chart.querySelectorAll('[aria-label=dot] path')]
            .map(dot => chart.scale('y').invert(dot.transform.baseVal[0].matrix.f)))"""
    )
    medians = from_log([y for chart in drawn for y in chart], outlook.settings.target)
    assert medians == pytest.approx(outlook.table["cells"].tolist(), rel=0.01, abs=0.6)


def test_the_first_screen_holds_the_answer(visit, whole_bulletin):
    page = visit(whole_bulletin)
    table = page.locator("#river table").bounding_box()
    assert table["y"] + table["height"] < 800
    top = page.inner_text("body > header") + page.inner_text(".notices")
    for words in ("Newest sample", "not an official alert", "Simulated data", "Train it again"):
        assert words in top
    for part in ("#changes table", "#recent table", "#held-out table", "article li"):
        assert page.locator(part).count()


def test_the_switch_changes_every_word(visit, whole_bulletin):
    page = visit(whole_bulletin)
    assert not re.search("[가-힣]", page.inner_text("main") + page.title())
    page.click("text=한국어")
    assert "전망" in page.title()
    assert page.get_attribute("html", "lang") == "ko"
    assert "관심" in page.text_content(".chart svg")
    assert set(re.findall("[A-Za-z]{3,}", page.inner_text("main"))) <= {"RMSE"}


def test_it_opens_in_the_readers_language_unless_one_was_chosen(visit, whole_bulletin, outlook):
    assert "전망" in visit(whole_bulletin, locale="ko-KR").inner_text("h1")
    chosen = bulletin(outlook, TODAY, language="en")
    assert "outlook" in visit(chosen, locale="ko-KR").inner_text("h1")


def test_without_scripts_the_words_tables_and_switch_still_work(visit, whole_bulletin):
    page = visit(whole_bulletin, java_script_enabled=False)
    page.click("text=한국어")
    assert "중앙값" in page.inner_text("article table")


def test_nothing_is_certain_or_over_precise(visit, river_model, river, whole_bulletin):
    winter = bulletin(outlook_of(river_model, river, WINTER), WINTER.date())
    for page in map(visit, (whole_bulletin, winter)):
        said = " ".join(texts(page, ".points, #river tbody, #changes tbody, article table"))
        assert not re.search(r"(?<![\d.])(0|100)%", said)
        assert all(
            len(n.replace(",", "").rstrip("0")) <= 2 for n in re.findall(r"\d+,[\d,]*\d", said)
        )
    assert page.locator('[aria-label=dot] circle[fill="#fff"]').count()
    assert "0" in page.locator('[aria-label="y-axis tick label"] text').all_text_contents()


def test_sixteen_stations_fit_a_phone_and_a_mail(visit, sixteen):
    assert len(sixteen.encode()) < 1_000_000
    page = visit(sixteen, width=360)
    assert page.locator("article svg").count() == 16
    for language in ("한국어", "English"):
        page.click(f"text={language}")
        assert page.evaluate(OVERFLOW) <= 0
        clipped = "cells => cells.filter(c => c.scrollWidth > c.clientWidth + 1).length"
        assert page.locator("#river td, .wide").evaluate_all(clipped) == 0


def test_it_prints_on_a4(visit, whole_bulletin):
    page = visit(whole_bulletin, width=695)
    page.emulate_media(media="print")
    assert page.evaluate(OVERFLOW) <= 0
    assert not page.is_visible(".switch")
    sheets = re.findall(rb"/MediaBox \[0 0 (\d+)\S* (\d+)", page.pdf(prefer_css_page_size=True))
    assert 1 <= len(sheets) <= 3
    assert {(round(int(w), -1), round(int(h), -1)) for w, h in sheets} <= {(590, 840), (600, 840)}


def test_a_hostile_name_is_harmless_and_legible(visit, river_model, river):
    config = {"target": {"thresholds": {"<b>{x}</b>": 1000}}}
    outlook = outlook_of(river_model, renamed(river, HOSTILE), config=config, drivers=True)
    page = visit(
        bulletin(outlook, TODAY, replayed(river_model, outlook.record, outlook.settings)), 360
    )
    assert page.evaluate("window.harmed") is None
    assert texts(page, '#river th[scope="row"]') == list(HOSTILE)
    assert page.locator("article svg").count() == len(HOSTILE)
    assert "<b>{x}</b>" in page.text_content(".chart svg")
    assert page.evaluate(OVERFLOW) <= 0


def test_a_first_sample_above_a_threshold_stands_out(visit, outlook):
    counts = [count for count in (999.0, 1000.0, 10_000.0) for _ in range(4)]
    levels = [level for level in ("none", "none", "warning") for _ in range(4)]
    table = outlook.table.assign(last_count=counts, alert_level=levels)
    page = visit(bulletin(replace(outlook, table=table), TODAY))
    assert ["above once" in text for text in texts(page, "#river td.now")] == [False, True, False]


def test_old_data_is_never_shown_as_now(visit, outlook):
    page = visit(bulletin(outlook, date(2024, 7, 30)))
    assert "more than two weeks ago" in page.inner_text(".notices")
    assert page.locator("#river .passed").count() == 2
    assert page.inner_text(".headline").startswith("In the week of 8 Jul 2024, ")
    assert "Now" not in page.inner_text("#river thead")
    assert "no forecast from last week" in page.inner_text("#changes")


def test_a_replay_says_so_and_reads_as_on_its_day(outlook):
    replay = bulletin(outlook, date(2026, 1, 1), as_of=SUMMER.date())
    assert "A replay: the forecast as of 14 Jul 2024" in replay
    assert "more than two weeks ago" not in replay
    assert "A replay" not in bulletin(outlook, date(2024, 7, 15), as_of=SUMMER.date())


def test_an_unverified_week_and_a_stale_count_are_marked(visit, river_model, river):
    samples, first = river.samples, river.stations[0]
    late = (samples["station"] == first.code) & (samples["date"] > "2023-10-01")
    outlook = outlook_of(river_model, replace(river, samples=samples[~late]))
    table = outlook.table.assign(verified=outlook.table["horizon"] > 1)
    page = visit(bulletin(replace(outlook, table=table), TODAY))
    assert f"no result for {first.name}" in page.inner_text(".notices")
    assert "Sep 2023" in page.inner_text("#river td.now")
    assert page.inner_text("#river tbody").count("unverified") == len(river.stations)


def test_another_target_is_never_called_cells(visit, river_model, river):
    model = as_other_target(river_model, CHLOROPHYLL)
    outlook = outlook_of(model, river, drivers=True)
    page = visit(bulletin(outlook, date(2026, 1, 1), held_out=None))
    said = " ".join(page.locator("body > header, main, footer").all_text_contents())
    assert "chlorophyll-a" in said
    assert "mg/m³" in page.text_content(".chart svg")
    assert not re.search(r"cell|count|cyano|세포|남조류", said)


def test_the_record_of_onsets_is_not_quoted_for_other_thresholds(river_model, river):
    usual, other = (
        hab_ray.bulletin(river_model, river, config={"target": {"thresholds": name}})
        for name in ("drinking", "recreation")
    )
    assert "alert onset" in usual
    assert "alert onset" not in other
    assert "tested at another first threshold" in other
