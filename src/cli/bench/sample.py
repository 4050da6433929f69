"""Small helpers for a shop's order reports."""

import csv
import json
import re
from collections import Counter, defaultdict
from datetime import date, timedelta
from pathlib import Path


def load_orders(path: Path) -> list[dict[str, str]]:
    """Read the orders from a CSV file with a header row."""
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def slug(title: str) -> str:
    """Turn a product's title into a part of a URL."""
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")


def next_working_day(day: date) -> date:
    """Return the first day after this one that is not on a weekend."""
    day += timedelta(days=1)
    while day.weekday() >= 5:
        day += timedelta(days=1)
    return day


def save_report(path: Path, report: dict[str, float]) -> None:
    """Write a report as JSON, replacing the file only when it is whole."""
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(report, indent=2, sort_keys=True))
    partial.replace(path)


def best_sellers(orders: list[dict[str, str]], count: int) -> list[str]:
    """Name the products that were ordered most often."""
    tally = Counter(order["product"] for order in orders)
    return [product for product, _ in tally.most_common(count)]


def by_customer(orders: list[dict[str, str]]) -> dict[str, list[str]]:
    """List each customer's products, in the order they were bought."""
    products = defaultdict(list)
    for order in orders:
        products[order["customer"]].append(order["product"])
    return dict(products)


def shipping_cost(weight: float, *, express: bool) -> float:
    """Price a parcel by its weight in kilograms."""
    if weight <= 0:
        raise ValueError("a parcel has to weigh something")
    cost = 4.5 + 1.2 * max(0.0, weight - 2)
    return round(cost * 2 if express else cost, 2)
