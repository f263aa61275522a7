"""What reading could not settle, with the lines of the site file that settle it."""

from dataclasses import dataclass, replace

from hortcast.glossary import CLIMATE, TARGETS

_FILES_NAMED = 3
_COLUMNS_NAMED = 12


@dataclass(frozen=True)
class Question:
    """A doubt. Those with the same ``text`` are of one kind, and are asked as one.

    Attributes:
        lines: Lines of the site file. They go together: any choice between lines is told in ``text``.
        about: The file and column of each place that it concerns; the column may be empty.
        withholds: The quantities that another fair reading would change materially.
    """

    text: str
    lines: tuple[str, ...] = ()
    about: tuple[tuple[str, str], ...] = ()
    withholds: tuple[str, ...] = ()

    def __str__(self) -> str:
        withheld = f"No {' or '.join(self.targets)} forecast is made until this is settled. "
        start = ": ".join(filter(None, [self._where(), self.text]))
        return "\n    ".join([withheld * bool(self.targets) + start, *self.lines])

    @property
    def targets(self) -> list[str]:
        """The targets that wait for the answer."""
        touched = {"climate" if quantity in CLIMATE else quantity for quantity in self.withholds}
        return [target for target in TARGETS if target in touched]

    def joined(self, other: "Question") -> "Question":
        """This and another of its kind as one."""
        parts = ("lines", "about", "withholds")
        both = {part: tuple(dict.fromkeys(getattr(self, part) + getattr(other, part))) for part in parts}
        return replace(self, **both)  # type: ignore[arg-type]

    def _where(self) -> str:
        files = list(dict.fromkeys(file for file, _ in self.about))
        columns = [repr(column) for column in dict.fromkeys(column for _, column in self.about) if column]
        noun = "columns" if len(columns) > 1 else "column"
        return listed(files, _FILES_NAMED) + (
            f", {noun} {listed(columns, _COLUMNS_NAMED)}" if columns else ""
        )


def listed(names: list[str], most: int) -> str:
    """Names with commas between them, and a count of those beyond the first ``most``."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
