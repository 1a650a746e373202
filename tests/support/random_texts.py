"""Seeded texts made of awkward pieces. These take microseconds each, so a test can afford thousands."""

import random


def texts(pieces, count, most=10):
    pick = random.Random(0)
    return ["".join(pick.choices(pieces, k=pick.randint(0, most))) for _ in range(count)]


def damaged(clean, pieces, count):
    """With one to three slips: something put in, left out or typed over."""
    pick = random.Random(0)
    for _ in range(count):
        text = clean
        for _ in range(pick.randint(1, 3)):
            at = pick.randrange(len(text) + 1)
            text = text[:at] + pick.choice(["", *pieces]) + text[at + pick.choice([0, 0, 1, 5]) :]
        yield text
