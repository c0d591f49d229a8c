"""Tables and figures, which draw themselves in a notebook."""

import base64
import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

if TYPE_CHECKING:
    import pandas

_SHOWN_ROWS = 20
_SHOWN_LETTERS = 120


def _cell(value: object, tag: str = "td") -> str:
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    short = text if len(text) <= _SHOWN_LETTERS else text[:_SHOWN_LETTERS] + "..."
    return f"<{tag}>{html.escape(short)}</{tag}>"


def as_markup(inner: str) -> str:
    """Wraps HTML so that a notebook does not take the dollar signs of a user's text for TeX."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{inner}</div>'


class Table(Sequence[dict[str, Any]]):
    """A list of rows, each a dict. It is data too, so `score` takes the table of `generate`."""

    def __init__(self, columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
        self.columns = list(columns)
        """Their names, in order."""
        self._rows = [dict(row) for row in rows]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self._rows)

    @overload
    def __getitem__(self, key: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, key: slice) -> "Table": ...
    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    def __getitem__(self, key: int | slice | str) -> "dict[str, Any] | Table | list[Any]":
        """Returns a row, some rows, or a column by its name."""
        if isinstance(key, str):
            if key not in self.columns:
                raise KeyError(f"{key!r} is none of the columns {self.columns}")
            return [row.get(key) for row in self._rows]
        return Table(self.columns, self._rows[key]) if isinstance(key, slice) else self._rows[key]

    def to_pandas(self) -> "pandas.DataFrame":
        """Returns the table as a DataFrame. It needs pandas."""
        import pandas

        return pandas.DataFrame(self._rows, columns=self.columns)

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        lines = ["".join(_cell(name, "th") for name in self.columns)]
        for row in self._rows[:_SHOWN_ROWS]:
            lines.append("".join(_cell(row.get(name)) for name in self.columns))
        more = f"<p>The first {_SHOWN_ROWS} of {len(self)} rows.</p>" * (len(self) > _SHOWN_ROWS)
        return as_markup(f"<table>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>{more}")


@dataclass(frozen=True)
class Figure:
    """One of a report's figures."""

    name: str
    svg: str = field(repr=False)
    csv: str = field(repr=False)
    """The data that it shows."""

    def _repr_svg_(self) -> str:
        return self.svg

    def _image(self) -> str:
        """As an image, its styles cannot reach the rest of a page."""
        data = base64.b64encode(self.svg.encode()).decode()
        return f'<img alt="{html.escape(self.name)}" src="data:image/svg+xml;base64,{data}"/>'
