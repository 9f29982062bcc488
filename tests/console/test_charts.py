"""Whatever the values, a chart keeps them in its frame."""

import random
from datetime import date, timedelta

from ledger.domain.common.money import show
from refund_ledger.web.console.charts import BOTTOM, LEFT, RIGHT, TOP, Chart


def drawn(values, write=str, **options):
    weeks = [date(2026, 1, 5) + timedelta(weeks=number) for number in range(len(values))]
    return Chart("Title", "Unit", weeks, {"Series": values}, write, **options).draw()


def test_every_value_lies_between_the_axes():
    review_draw = random.Random(0)
    for _ in range(500):
        scale = 10 ** review_draw.randint(-5, 9)
        values = [
            review_draw.choice([0, scale, scale * review_draw.random()])
            for _ in range(review_draw.randint(1, 30))
        ]
        drawing = drawn(values, from_zero=review_draw.random() < 0.5)
        [line] = drawing["lines"]
        assert len(line.dots) == len(values) and 2 <= len(drawing["levels"]) <= 7
        assert all(LEFT < x < RIGHT and TOP <= y <= BOTTOM for x, y in line.dots), values


def test_a_week_without_data_is_a_gap_and_a_zero_is_not():
    [line] = drawn([1, 0, None, 1])["lines"]
    assert (line.path.count("M"), [y for _, y in line.dots]) == (2, [TOP, BOTTOM, TOP])


def test_an_axis_of_money_steps_by_whole_cents():
    for most in range(12):
        levels = drawn([0, most], lambda minor: show(round(minor), "USD"), grain=1)["levels"]
        labels = [level.label for level in levels]
        assert len(set(labels)) == len(labels) and labels[0] == "$0.00", labels
