"""Prints results, as text or as Markdown."""

import statistics

from contest import BY_NUMBER, ENGINE_NAMES, WITH_CM, Entry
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
    words = f"at {'most' if row.target.at_most else 'least'} {row.target.limit:g}{unit}"
    if row.by_number_target:
        words += f"; {row.by_number_target.limit:g}{unit} without rdma_cm"
    return words


def verdict(row: Row, entry: Entry) -> str:
    if not entry.target:
        return ""
    value = (statistics.median(entry.ratios()) if entry.baseline
             else entry.median() * row.unit.factor)
    return "met" if entry.target.is_met(value) else "MISSED"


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
    return (ratio(row, entry) if entry.baseline else amount(row, entry)) + missed


def markdown_line(row: Row, entries: list[Entry]) -> list[str]:
    def cells(program: str) -> str:
        return " / ".join(cell(row, entry) for entry in entries if entry.program == program)

    baseline = entries[0].baseline
    rivals = [f"{entry.program} {cell(row, entry)}" for entry in entries if not entry.engine]
    return [row.title, f"{row.baseline_title}: {amount(row, baseline)}" if baseline else "",
            target(row), cells(row.program), cells(WITH_CM), cells(BY_NUMBER), ", ".join(rivals)]


def as_markdown(results: list[tuple[Row, list[Entry]]]) -> str:
    header = ["Measure", "Baseline", "Target", "Native", WITH_CM, BY_NUMBER, "Peers"]
    lines = [header, ["---"] * len(header), *(markdown_line(*result) for result in results)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
