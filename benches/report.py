"""Set the output of the suite beside that of `baselines.py`, as Markdown tables, and draw the chart.

Usage: report.py OUTPUT... [--chart FILE.svg]
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import median

Section = dict[str, dict[str, float]]


def read(paths: list[Path]) -> dict[str, Section]:
    sections: dict[str, Section] = defaultdict(lambda: defaultdict(dict))
    for path in paths:
        for line in path.read_text().splitlines():
            if not line.startswith("#"):
                section, case, variant, time = line.split("\t")
                sections[section][case][variant] = float(time)
    return sections


def number(time: float) -> str:
    return f"{time:,.0f}" if time >= 100 else f"{time:.3g}"


def table(name: str, section: Section, row: Section) -> str:
    """Each time has that of the `row` baseline in brackets, where there is one."""
    variants = list(dict.fromkeys(variant for times in section.values() for variant in times))
    lines = [[name, *variants], ["---"] * (len(variants) + 1)]
    for case, times in section.items():
        baseline = {variant: f" ({number(time)})" for variant, time in row.get(case, {}).items()}
        lines.append([case, *(number(times[v]) + baseline.get(v, "") if v in times else "" for v in variants)])
    if name == "loops" and row:
        for nulls in ("dense", "nulls"):
            cases = [case for case in section if case.endswith(nulls)]
            gains = ([row[case][v] / section[case][v] for case in cases] for v in variants)
            summaries = (f"**{median(gain):.1f}x** ({min(gain):.1f} to {max(gain):.1f})" for gain in gains)
            lines.append([f"**against `row`, {nulls}**", *summaries])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def chart(sections: dict[str, Section], path: Path, size: str = "100") -> None:
    import matplotlib.pyplot as plt

    cases = [case for case in sections["loops"] if case.endswith("dense")]
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(8, 2.8), layout="constrained")
    for shift, section, label in ((-0.2, "loops", "as a plain loop"), (0.2, "reductions", "with reductions")):
        timed = [(place, case) for place, case in enumerate(cases) if case in sections[section]]
        gains = [sections["row"][case][size] / sections[section][case][size] for _, case in timed]
        axes.bar_label(axes.bar([place + shift for place, _ in timed], gains, 0.4, label=label), fmt="%.1f")
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xticks(range(len(cases)), [case.split()[0] for case in cases])
    axes.set(title=f"Times as fast as one thread per row, at a window of {size} rows", yticks=[])
    axes.margins(y=0.12)
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outputs", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path)
    arguments = parser.parse_args()
    sections = read(arguments.outputs)
    row = sections.get("row", {})
    print(*(table(name, section, row) for name, section in sections.items() if name != "row"), sep="\n\n")
    if arguments.chart:
        chart(sections, arguments.chart)


if __name__ == "__main__":
    main()
