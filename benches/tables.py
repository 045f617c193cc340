"""Markdown tables, printed a row at a time."""


def table(*headings):
    """Prints the headings, and returns the function that prints a row."""
    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    return lambda *cells: print("|", " | ".join(map(str, cells)), "|", flush=True)
