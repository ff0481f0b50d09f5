"""Draws rates as groups of bars, in SVG."""

from html import escape

COLOURS = {"tokenize": "#1f6fb2", "gigatoken": "#e08a1e", "tiktoken": "#777777"}
LEFT, WIDTH, BAR = 150, 480, 14


def bars(title: str, groups: dict[str, dict[str, float]]) -> str:
    scale = WIDTH / max(rate for rates in groups.values() for rate in rates.values())
    shapes, y = [f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>'], 36
    for job, rates in groups.items():
        shapes.append(f'<text x="{LEFT - 8}" y="{y + 11}" text-anchor="end">{escape(job)}</text>')
        for name, rate in rates.items():
            shapes.append(f'<rect x="{LEFT}" y="{y}" width="{rate * scale:.0f}" height="{BAR - 2}" fill="{COLOURS[name]}"/>')
            shapes.append(f'<text x="{LEFT + 5 + rate * scale:.0f}" y="{y + 10}">{rate:.0f} {name}</text>')
            y += BAR
        y += 8
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{LEFT + WIDTH + 100}" height="{y}" font-family="sans-serif" font-size="12">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
