"""Money, years and ranges as people write them: `4.6M EUR`, `5y`, `0.15..0.30 EUR/kWh`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from postmoore.core.errors import InputError
from postmoore.core.tables.cells import number_in
from postmoore.core.units import parse_quantity

HOURS_IN_A_YEAR = 8766

_SIGNS = {"€": "EUR", "$": "USD", "US$": "USD", "£": "GBP", "euro": "EUR", "euros": "EUR", "dollars": "USD"}
_MULTIPLES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "mio": 6, "million": 6, "bn": 9, "billion": 9}
_CURRENCY = r"(?:US\$|[€$£]|(?i:euros?|dollars)|[A-Z]{3}|(?i:eur|usd|gbp|chf|jpy))"
_MONEY = re.compile(
    rf"(?P<before>{_CURRENCY})?\s*(?P<number>[.,]?\d(?:[\d.,_]|[ '\u2019\u202f](?=\d{{3}}))*(?:[eE][-+]?\d{{1,2}})?)\s*"
    rf"(?:(?P<multiple>(?i:{'|'.join(_MULTIPLES)}))\.?)??\s*(?P<after>{_CURRENCY})?"
)
_YEARS = re.compile(r"(?i)(.*?)\s*(y|yrs?|years?|a|months?)?")
_EACH_YEAR = re.compile(r"(?i)\s*(?:/\s*|per |a )(?:y|yr|year|a)$")


class Span(BaseModel):
    """A value, or a range in which it lies. Its middle is taken where one number is needed."""

    model_config = ConfigDict(frozen=True)

    low: float
    high: float

    @classmethod
    def at(cls, value: float) -> "Span":
        return cls(low=value, high=value)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def times(self, other: "Span") -> "Span":
        return Span(low=self.low * other.low, high=self.high * other.high)


class Money(NamedTuple):
    amount: Span
    currency: str | None


def currency_code(written: str | None) -> str | None:
    if written is None:
        return None
    return _SIGNS.get(written, _SIGNS.get(written.lower(), written.upper() if len(written) == 3 else written))


def _ends(value: object) -> list[str]:
    """In `4..5M EUR` and `€4..5M` the first number takes what follows the second."""
    low, dots, high = (part.strip() for part in str(value).partition(".."))
    if dots and low[-1:].isdecimal():
        low += re.sub(r"^\D*(?:[\d.,_]|[ '\u2019\u202f](?=\d))+(?:[eE][-+]?\d+)?", "", high)
    return [low, high] if dots else [low]


def _span(ends: list[float], value: object) -> Span:
    if ends[0] > ends[-1]:
        raise InputError(f"the range '{value}' ends below its start", fix="Write it like 0.15..0.30.")
    if ends[0] < 0:
        raise InputError(f"'{value}' is negative")
    return Span(low=ends[0], high=ends[-1])


def parse_span(value: object, parse: Callable[[str], float] = parse_quantity) -> Span:
    return _span([parse(end) for end in _ends(value)], value)


def parse_years(text: str) -> float:
    number, unit = found.groups() if (found := _YEARS.fullmatch(text)) else (text, None)
    return parse_quantity(number) / (12 if (unit or "").lower().startswith("month") else 1)


def without_year(value: object) -> tuple[str, bool]:
    """Takes off a final `/y`, and says whether there was one."""
    text, count = _EACH_YEAR.subn("", str(value).strip())
    return text, bool(count)


def parse_money(value: object, per_unit: Callable[[str], float] | None = None) -> Money:
    """With `per_unit`, it may end in a unit such as `/kWh`, for which that function gives the divisor."""
    ends = [_amount(end, value, per_unit) for end in _ends(value)]
    currencies = {currency for _, currency in ends if currency}
    if len(currencies) > 1:
        raise InputError(f"the range '{value}' has two currencies")
    return Money(_span([amount for amount, _ in ends], value), next(iter(currencies), None))


def _amount(text: str, value: object, per_unit: Callable[[str], float] | None) -> tuple[float, str | None]:
    text, slash, unit = text.replace(" per ", "/").partition("/")
    found = _MONEY.fullmatch(text.strip())
    if not found or (found["before"] and found["after"]) or (slash and not per_unit):
        raise InputError(f"'{value}' is not an amount of money", fix="Write it like 4.6M EUR, 150k EUR or 0.")
    digits = found["number"].replace("_", "")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits) and (found["multiple"] or slash):
        raise InputError(f"'{value}' could have a decimal comma or a thousands separator", fix="Write a decimal point.")
    is_bare = not (found["multiple"] or slash)
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", digits) and is_bare and (found["before"] or found["after"]):
        raise InputError(f"'{value}' could have a decimal point or a thousands separator", fix="Write it like 150k.")
    number = next((read for mark in ".," if (read := number_in(digits, mark)) is not None), None)
    if number is None:
        raise InputError(f"'{value}' is not an amount of money", fix="Write it like 4.6M EUR, 150k EUR or 0.")
    amount = float(f"{number * 10 ** _MULTIPLES.get((found['multiple'] or '').lower(), 0):.15g}")
    return amount / (per_unit(unit.strip()) if per_unit else 1), currency_code(found["before"] or found["after"])
