"""Draws docs/speed.svg from the first table of docs/performance.md."""

import math
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
PEERS = {"ndarray-npy 0.11": "#c8641e", "NumPy 2.4": "#3274b5"}
LEFT, PER_DOUBLING, TOP, ROW = 300, 86, 62, 34


def ratios(page: str) -> dict[str, list[float]]:
    table = next(block for block in page.split("\n\n") if block.startswith("|"))
    rows = [[cell.strip() for cell in line.split("|")[1:]] for line in table.splitlines()[2:]]
    # A job that ndarray-npy cannot do has an empty cell, and stays out of the chart.
    return {row[0]: [float(cell) for cell in row[1:3]] for row in rows if row[1]}


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def chart(jobs: dict[str, list[float]]) -> str:
    height = TOP + ROW * len(jobs) + 24
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 22, "The speed of ndnpy, as a multiple of that of", 'font-weight="bold"'),
    ]
    for doublings in range(6):
        x = LEFT + doublings * PER_DOUBLING
        parts.append(f'<path d="M{x} {TOP - 6}V{height - 26}" stroke="#ddd"/>')
        parts.append(text(x, height - 10, f"{2**doublings}×", 'text-anchor="middle" fill="#666"'))
    for number, (peer, colour) in enumerate(PEERS.items()):
        parts.append(text(LEFT + 150 * number, 43, f"■ {peer}", f'fill="{colour}"'))
    for row, (job, values) in enumerate(jobs.items()):
        parts.append(
            text(LEFT - 22, TOP + row * ROW + 17, job.replace("`", ""), 'text-anchor="end"')
        )
        for number, (value, colour) in enumerate(zip(values, PEERS.values(), strict=True)):
            y, width = TOP + row * ROW + 13 * number, math.log2(value) * PER_DOUBLING
            parts.append(f'<path d="M{LEFT} {y}h{width:.0f}v12H{LEFT}z" fill="{colour}"/>')
            label = f"{value:.1f}" if value < 10 else f"{value:.0f}"
            parts.append(text(LEFT + max(width, 0) + 5, y + 10, label, 'font-size="11"'))
    return "\n".join([*parts, "</svg>\n"])


if __name__ == "__main__":
    drawn = chart(ratios((DOCS / "performance.md").read_text("utf-8")))
    (DOCS / "speed.svg").write_text(drawn, "utf-8")
