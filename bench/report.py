"""Prints results, as text or as Markdown."""

import statistics

from contest import ENGINE_NAMES, Entry
from rows import Row


def figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 or value == 0 else f"{value:#.3g}".rstrip(".")


def amount(row: Row, entry: Entry | None) -> str:
    if not entry or not entry.results:
        return ""
    return f"{figure(entry.median() * row.unit.factor)} {row.unit.name}"


def ratio(row: Row, entry: Entry) -> str:
    """The median, and then the lowest and highest round. With no baseline, only the last two."""
    if not entry.baseline:
        low, high = (figure(pick(entry.results) * row.unit.factor) for pick in (min, max))
        return f"({low}-{high})"
    ratios = entry.ratios()
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f}-{max(ratios):.2f})"


def target(row: Row) -> str:
    if not row.target:
        return ""
    unit = "x" if row.baseline else f" {row.unit.name}"
    return f"at {'most' if row.target.at_most else 'least'} {row.target.limit:g}{unit}"


def verdict(row: Row, entry: Entry) -> str:
    if not row.target or not entry.held_to_target:
        return ""
    value = (statistics.median(entry.ratios()) if entry.baseline
             else entry.median() * row.unit.factor)
    return "met" if row.target.is_met(value) else "MISSED"


def as_text(row: Row, entries: list[Entry]) -> str:
    notes = [row.baseline and f"against {row.baseline_title}", row.target and target(row)]
    lines = [f"{row.name}: " + "; ".join([row.title, *(note for note in notes if note)])]
    for entry in entries:
        line = f"  {entry.program:<17}{ENGINE_NAMES.get(entry.engine, ''):<9}"
        if entry.why_failed():
            line += f"FAILED: {entry.why_failed()}"
        else:
            against = f"vs {amount(row, entry.baseline)}" if entry.baseline else ""
            line += (f"{amount(row, entry):>13} {against:<15}{ratio(row, entry):<22}"
                     f"{verdict(row, entry)}")
        lines.append(line.rstrip())
    return "\n".join(lines)


def cell(row: Row, entry: Entry) -> str:
    if entry.why_failed():
        return "failed"
    missed = " **missed**" if verdict(row, entry) == "MISSED" else ""
    return f"{amount(row, entry)}, {ratio(row, entry)}{missed}".replace(", (", " (")


def baseline_cell(row: Row, entries: list[Entry]) -> str:
    amounts = dict.fromkeys(amount(row, entry.baseline) for entry in entries)
    return f"{row.baseline_title}: {' / '.join(amounts)}" if row.baseline else ""


def markdown_table(header: list[str], lines: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def as_markdown(results: list[tuple[Row, list[Entry]]], engines: list[str]) -> str:
    ours, rivals = [], []
    for row, entries in results:
        for program in dict.fromkeys(entry.program for entry in entries):
            same = [entry for entry in entries if entry.program == program]
            line = [program, baseline_cell(row, same), *(cell(row, entry) for entry in same)]
            if not same[0].engine:
                rivals.append([row.title, *line])
            elif program == row.program:
                ours.append([row.title, *line, target(row)])
            else:
                ours.append(["", *line, ""])
    start = ["Measure", "Program", "Baseline"]
    tables = [markdown_table([*start, *(ENGINE_NAMES[name] for name in engines), "Target"], ours)]
    if rivals:
        tables.append(markdown_table([*start, "Result"], rivals))
    return "\n\n".join(tables)
