"""The results, printed as the rows of a Markdown table."""


def heading():
    print("| work | ratio | measured |\n| --- | --- | --- |", flush=True)


def row(work, ratio, measured):
    print(f"| {work} | {'' if ratio is None else f'{ratio:.3g}'} | {measured} |", flush=True)


def compare(work, above, below):
    """Two times. `work` names them in the same order, as "this / that"."""
    row(work, above / below, f"{duration(above)} against {duration(below)}")


def memory(work, peak):
    row(f"peak memory of {work}", None, f"{peak:.0f} MB")


def duration(seconds):
    return f"{seconds * 1000:.3g} ms" if seconds < 0.999 else f"{seconds:,.1f} s"
