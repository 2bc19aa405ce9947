"""What NIER's and KMA's APIs are asked, and how they answer."""

import datetime as dt
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hab_ray.data.portal import Item, Page

Query = dict[str, str]


@dataclass(frozen=True)
class Service:
    url: str
    # The fields that are saved. The first names the station.
    fields: tuple[str, ...]
    date_field: str
    # A row in which this field is still empty never replaces one in which it is known.
    result_field: str
    # How long after a day begins in Korea it may be asked for.
    delay: dt.timedelta
    # Requests that cover each station from its own first day to a common last one.
    queries: Callable[[Mapping[str, dt.date], dt.date], Iterator[Query]]
    read: Callable[[Any], Page]


def _nier_queries(firsts: Mapping[str, dt.date], last: dt.date) -> Iterator[Query]:
    for year in range(min(firsts.values()).year, last.year + 1):
        yield {
            "resultType": "JSON",
            "ptNoList": ",".join(code for code, first in firsts.items() if first.year <= year),
            "wmyrList": str(year),
            "wmodList": ",".join(f"{month:02d}" for month in range(1, 13)),
        }


def _kma_queries(firsts: Mapping[str, dt.date], last: dt.date) -> Iterator[Query]:
    for gauge, first in firsts.items():
        for year in range(first.year, last.year + 1) if first <= last else ():
            yield {
                "dataType": "JSON",
                "dataCd": "ASOS",
                "dateCd": "DAY",
                "stnIds": gauge,
                "startDt": f"{max(first, dt.date(year, 1, 1)):%Y%m%d}",
                "endDt": f"{min(last, dt.date(year, 12, 31)):%Y%m%d}",
            }


def _nier_page(reply: Any) -> Page:
    body = reply["algaePreMeasure"]
    header = body["header"]
    return Page(int(header["code"]), str(header.get("message", "")), _items(body), _total(body))


def _kma_page(reply: Any) -> Page:
    header, body = reply["response"]["header"], reply["response"].get("body") or {}
    message = str(header.get("resultMsg", ""))
    # KMA also reports an empty result under its code for any other error.
    code = 0 if "검색결과가 없" in message else int(header["resultCode"])
    return Page(code, message, _items(body.get("items") or {}), _total(body))


def _items(holder: Any) -> list[Item]:
    items = holder.get("item") or []
    return [items] if isinstance(items, dict) else [dict(item) for item in items]


def _total(body: Any) -> int | None:
    return int(body.get("totalCount") or 0) or None


_NIER_FIELDS = """SWMN_CODE SWMN_NM SWMN_DETAIL_NM DETAIL_ADRES RIVER_LKMH_SE CHCK_DE IEM_WTRTP
    IEM_PH IEM_DOC IEM_TUR IEM_CHLA IEM_BGALAGE_CELL_CO IEM_TRP IEM_BGALAGE_MICROSTS
    IEM_BGALAGE_ANBA IEM_BGALAGE_OSRTRIA IEM_BGALAGE_APZO IEM_GEOSM IEM_MIB2 IEM_MICROSTLR"""

SERVICES = {
    "nier": Service(
        url="https://apis.data.go.kr/1480523/nieragainstalgae/algaePreMeasure",
        fields=tuple(_NIER_FIELDS.split()),
        date_field="CHCK_DE",
        result_field="IEM_BGALAGE_CELL_CO",
        delay=dt.timedelta(0),
        queries=_nier_queries,
        read=_nier_page,
    ),
    "kma": Service(
        url="https://apis.data.go.kr/1360000/AsosDalyInfoService/getWthrDataList",
        fields=("stnId", "stnNm", "tm", "sumRn", "avgTa", "avgWs", "sumSsHr"),
        date_field="tm",
        result_field="tm",
        # KMA refuses a request that includes today, and publishes yesterday during the morning.
        delay=dt.timedelta(days=1, hours=12),
        queries=_kma_queries,
        read=_kma_page,
    ),
}
