"""Timing, and Markdown tables that are printed a row at a time."""

import time


def seconds(work, *arguments):
    """The best time of as many runs as take about a second, up to 200."""
    times = []
    while len(times) < 200 and sum(times) < 1:
        start = time.perf_counter()
        work(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def duration(value):
    unit, scale = next(pair for pair in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 0)] if value >= pair[1])
    return f"{float(f'{value / (scale or 1e-9):.2g}'):g} {unit}"


def table(*headings):
    """Prints the headings, and returns the function that prints a row."""
    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    return lambda *cells: print("|", " | ".join(f"{c:,}" if isinstance(c, int) else c for c in cells), "|", flush=True)
