"""A simulated table of motor policies, whose true rate of claims is known."""

import numpy as np
import pyarrow as pa

from rareodds._support.types import Array, Floats

# With about 2,500 claims, each rate ratio below can be told from 1.
_ROWS = 40_000
_FIRST_DAY = np.datetime64("2022-01-01")
_DAYS = 3 * 365
# The claims a year of a driver of 45, in a town, with a private petrol car of 80 kW.
_BASE_RATE = 0.06

# Each category's share of the policies, and its rate ratio.
_AREAS = {"town": (0.45, 1.0), "city": (0.3, 1.5), "country": (0.25, 0.7)}
_FUELS = {"petrol": (0.55, 1.0), "diesel": (0.45, 1.2)}
_USES = {"private": (0.85, 1.0), "business": (0.15, 1.4)}


def simulate_policies(seed: int) -> pa.Table:
    """Return policies in the order of their start, with their years at risk and their claims.

    Young drivers claim more, and they also cancel sooner. So a model that ignores the exposure
    underprices them.
    """
    # The manual shows results for these very rows, which depend on the order of the draws.
    rng = np.random.default_rng(seed)
    start = _FIRST_DAY + np.sort(rng.integers(_DAYS, size=_ROWS))
    driver_age = np.round(18 + 67 * rng.beta(1.6, 2.4, _ROWS))
    power = np.round(rng.lognormal(np.log(80), 0.3, _ROWS))
    area, area_ratio = _draw_categories(_AREAS, rng)
    fuel, fuel_ratio = _draw_categories(_FUELS, rng)
    use, use_ratio = _draw_categories(_USES, rng)

    log_ratio_of_numbers = -0.02 * (driver_age - 45) + 0.006 * (power - 80)
    rate = _BASE_RATE * area_ratio * fuel_ratio * use_ratio * np.exp(log_ratio_of_numbers)

    chance_of_cancelling = 0.25 + 0.4 * (driver_age < 30) + 0.15 * (area == "city")
    is_cancelled = rng.random(_ROWS) < chance_of_cancelling
    years = np.where(is_cancelled, np.round(rng.uniform(0.02, 1, _ROWS), 2), 1.0)
    return pa.table(
        {
            "policy_id": np.arange(1, _ROWS + 1),
            "start": start,
            "driver_age": driver_age.astype(int),
            "area": area,
            "fuel": fuel,
            "use": use,
            "power_kw": power.astype(int),
            "years": years,
            "claims": rng.poisson(rate * years),
        }
    )


def _draw_categories(
    categories: dict[str, tuple[float, float]], rng: np.random.Generator
) -> tuple[Array, Floats]:
    """Return each policy's category, and that category's rate ratio."""
    shares, ratios = np.array(list(categories.values())).T
    chosen = rng.choice(len(shares), _ROWS, p=shares)
    return np.array(list(categories))[chosen], ratios[chosen]
