"""Public holidays. The library is slow to import, so it is loaded only for a config that names a region."""

import re
from datetime import date
from functools import lru_cache


def valid_region(text: str) -> str:
    """Spells `de-by` as `DE-BY`. Raises ValueError if the library does not know it."""
    from holidays.registry import EntityLoader

    country, dash, subdivision = text.strip().upper().partition("-")
    if not (re.fullmatch("[A-Z]{2,3}", country) and country in EntityLoader.get_country_codes()):
        raise ValueError(f"unknown country {text!r:.80}; write its ISO code, such as DE, or DE-BY for a part")
    if not dash:
        return country
    known = {f"{country}-{each}".upper(): f"{country}-{each}" for each in subdivisions_of(country)}
    if not known:
        raise ValueError(f"{country} has no subdivisions with holidays of their own; write {country}")
    if (region := f"{country}-{subdivision}") not in known:
        raise ValueError(f"unknown subdivision {region!r:.80}; known: {', '.join(known.values())}")
    return known[region]


def subdivisions_of(country: str) -> tuple[str, ...]:
    import holidays

    return tuple(holidays.country_holidays(country).subdivisions)


@lru_cache(maxsize=1024)
def holidays_in(region: str, year: int) -> frozenset[date]:
    import holidays

    country, _, subdivision = region.partition("-")
    # New Year's Day may be observed on the last day of the year before.
    days = holidays.country_holidays(country, subdiv=subdivision or None, years=(year, year + 1))
    return frozenset(day for day in days if day.year == year)
