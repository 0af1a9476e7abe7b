"""A leaderboard between paragraphs, as text and as HTML."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

from rising_select._utils._text import by_cause, one_line


class Column(NamedTuple):
    title: str
    cells: list[str]
    numeric: bool = True


@dataclass(frozen=True)
class Report:
    headline: list[str]
    #: The first row is the winner's.
    columns: list[Column]
    #: Lines right under the table.
    notes: list[str]
    paragraphs: list[list[str]]

    def text(self) -> str:
        padded = []
        for title, cells, numeric in self.columns:
            pad, width = str.rjust if numeric else str.ljust, max(map(len, [title, *cells]))
            padded.append([pad(cell, width) for cell in [title, *cells]])
        table = ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]
        blocks = [self.headline, table + self.notes, *self.paragraphs]
        return "\n\n".join("\n".join(lines) for lines in blocks if lines)

    def html(self) -> str:
        head = self._row("th", [column.title for column in self.columns])
        winner, *others = zip(*(column.cells for column in self.columns), strict=True)
        body = self._row("td", winner, "font-weight:bold")
        body += "".join(self._row("td", cells) for cells in others)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_paragraph(self.headline)}'
            f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
            f"{''.join(map(_paragraph, [self.notes, *self.paragraphs]))}</div>"
        )

    def _row(self, tag: str, cells: Iterable[str], style: str = "") -> str:
        aligns = ["right" if column.numeric else "left" for column in self.columns]
        inner = "".join(
            f'<{tag} style="text-align:{align};{style}">{_html(cell)}</{tag}>'
            for align, cell in zip(aligns, cells, strict=True)
        )
        return f"<tr>{inner}</tr>"


def failure_lines(failures: Iterable[tuple[str, str | None]]) -> list[str]:
    """A line per cause, from names and errors. In a column, one message would widen every row."""
    causes = ((name, one_line(error, 300)) for name, error in failures if error)
    return by_cause(causes, "{who} failed: {cause}")


def _paragraph(lines: list[str]) -> str:
    return f"<p>{'<br>'.join(map(_html, lines))}</p>" if lines else ""


def _html(text: str) -> str:
    # JupyterLab typesets $...$ before it looks at classes, but not across elements.
    return escape(text).replace("$", "<span>$</span>")
