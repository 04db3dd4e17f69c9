"""Writes the figures of host.py between the marks in docs/performance.md, and draws their chart."""
import re
from statistics import geometric_mean

# Speed-ups of Devito and Pluto over the plain build, from another run on the same kind of machine.
QUOTED = {
    "jacobi1d": (0.6, 1.9),
    "heat2d": (0.7, 2.7),
    "box2d": (0.9, 2.7),
    "heat3d": (0.7, 2.2),
    "box3d": (1.0, 1.5),
    "wave25": (1.0, 1.6),
    "fdtd2d": (None, 1.9),
    "grayscott": (1.8, None),
    "hdiff": (None, None),
    "life": (None, 2.6),
    "seidel2d": (None, 3.0),
    "laplace": (None, None),
}
# From another run too.
YASK = {"heat3d": 2.7, "wave25": 3.5}


def ratio(value):
    return "-" if value is None else f"{value:.1f}" if value >= 0.2 else "under 0.2"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def mean_of(rows):
    return geometric_mean(row["tessera"] for row in rows.values()) if rows else None


def peers_of(name, row):
    return [row.get("polly"), row.get("halide"), *QUOTED[name], YASK.get(name)]


def kernels_table(rows, older):
    lines = [
        [
            name,
            f"{row['plain']:.2f}",
            *map(ratio, peers_of(name, row)),
            f"**{ratio(row['tessera'])}**",
            ratio(older.get(name, {}).get("tessera")),
        ]
        for name, row in rows.items()
    ]
    lines.append(
        ["geometric mean", *[""] * 6, f"**{ratio(mean_of(rows))}**", ratio(mean_of(older))]
    )
    return table(
        [
            "Kernel",
            "Plain, s",
            "Polly",
            "Halide",
            "Devito*",
            "Pluto*",
            "YASK*",
            "**Tessera**",
            "Tessera, x86-64-v3",
        ],
        lines,
    )


def others_table(rows):
    lines = [
        [name, f"{row['plain']:.2f}", ratio(row["tessera"])] for name, row in sorted(rows.items())
    ]
    return table(
        ["Program", "Plain, s", "Tessera"], lines + [["geometric mean", "", ratio(mean_of(rows))]]
    )


def sizes_table(rows):
    grids = {}
    for title, row in rows.items():
        name, side, steps, threads = title.split()
        grids.setdefault((name, int(side)), {}).setdefault(int(steps), {})[threads] = row["tessera"]
    lines = [
        [
            name,
            str(side),
            *(f"{runs['1']:.2f}, {runs['2']:.2f}" for _, runs in sorted(steps.items())),
            str(max(steps)),
        ]
        for (name, side), steps in sorted(grids.items())
    ]
    return table(["Kernel", "Side", "1 step", "2 steps", "Many steps", "How many"], lines)


def compile_table(rows):
    def summary(kind, unit, scale):
        times = sorted(row[kind] * scale for row in rows.values())
        return [f"{times[index]:.2g} {unit}" for index in (0, len(times) // 2, -1)]

    return table(
        ["File", "Least", "Median", "Most"],
        [
            ["With its mark", *summary("marked", "s", 1)],
            ["Without", *summary("unmarked", "ms", 1000)],
        ],
    )


def draw(rows, path):
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tessera"})
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    series = {
        "Best peer": (
            "#a0a7b0",
            [max(peer or 0.1 for peer in peers_of(*row)) for row in rows.items()],
        ),
        "Tessera": ("#1f6fb2", [row["tessera"] for row in rows.values()]),
    }
    for side, (label, (colour, heights)) in zip((-0.2, 0.2), series.items()):
        bars = axes.bar(
            [place + side for place in range(len(rows))], heights, 0.4, label=label, color=colour
        )
        axes.bar_label(bars, fmt="%.1f", fontsize=7)
    axes.axhline(1, color="black", linewidth=0.6)
    axes.set_yscale("log")
    axes.set_yticks([1, 2, 5, 10, 20, 50], ["1", "2", "5", "10", "20", "50"])
    axes.set_xticks(range(len(rows)), rows, fontsize=8)
    axes.set_ylabel("Times the best plain build")
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def write(figures, docs):
    """Leaves a table as it is if its part has not been run."""
    page = docs / "performance.md"
    text = page.read_text()
    kernels = {
        name: figures["kernels native"][name]
        for name in QUOTED
        if name in figures.get("kernels native", {})
    }
    older = figures.get("kernels x86-64-v3", {})
    for part, render in (
        ("kernels", lambda _: kernels_table(kernels, older)),
        ("others", others_table),
        ("unseen", others_table),
        ("sizes", sizes_table),
        ("compile", compile_table),
    ):
        if rows := figures.get(f"{part} native"):
            text = re.sub(
                rf"(<!-- {part} -->\n).*?(<!-- end -->)",
                lambda found: found[1] + render(rows) + found[2],
                text,
                flags=re.S,
            )
    page.write_text(text)
    if kernels:
        draw(kernels, docs / "performance.svg")
    print(f"wrote {page}")
