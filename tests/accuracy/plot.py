"""Predicted against measured times."""

import matplotlib as mpl
from matplotlib.figure import Figure


def draw(lines, rows, path):
    """A panel for each line, with a colour for each GPU."""
    columns = 5
    figure = Figure(figsize=(2.5 * columns, 2.5 * -(-len(lines) // columns)), layout="constrained")
    for place, line in enumerate(lines):
        chosen = [row for row in line.select(rows) if not row["error"]]
        devices = sorted({row["device"] for row in chosen})
        measured = [row["measured_us"] for row in chosen]
        axes = figure.add_subplot(-(-len(lines) // columns), columns, place + 1)
        axes.scatter(
            measured,
            [row["predicted_us"] for row in chosen],
            c=[mpl.colormaps["tab10"](devices.index(row["device"]) % 10) for row in chosen],
            s=2 if len(chosen) > 1000 else 8,
            linewidths=0,
        )
        ends = [min(measured) / 1.5, max(measured) * 1.5]
        axes.plot(ends, ends, color="black", linewidth=0.5)
        axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
        axes.set_title(line.name, fontsize=10)
        axes.tick_params(labelsize=7)
        axes.minorticks_off()
    figure.supxlabel("measured, µs")
    figure.supylabel("predicted without the row, µs")
    figure.savefig(path, dpi=80, metadata={"Software": None})
