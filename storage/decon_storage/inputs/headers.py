"""Finding a table's header among titles and comments."""

from statistics import median_high

from decon_storage.inputs.names import heading_key
from decon_storage.inputs.numbers import is_number

_CORNERS = {"", "gene", "geneid", "id", "fraction", "cell", "sample"}


def extent(fields: list[str]) -> int:
    """The number of fields, less blank ones at the end."""
    count = len(fields)
    while count and not fields[count - 1].strip():
        count -= 1
    return count


def lacks_corner(header: list[str], rows: list[list[str]]) -> bool:
    """R leaves the column of row names, or of row numbers, out of the header."""
    widths = list(map(extent, rows))
    if not rows or not median_high(widths) == len(header) + 1 == max(widths):
        return False
    return heading_key(header[0]) not in _CORNERS or all(row[0].isdigit() for row in rows)


def counts_rows(column: list[str]) -> bool:
    """Whether a column only numbers the rows, from 0 or 1."""
    if column[:1] not in (["0"], ["1"]):
        return False
    return column == [str(row + int(column[0])) for row in range(len(column))]


def is_comment(fields: list[str]) -> bool:
    return fields[0].startswith(("# ", "##", "```")) or (
        fields[0].startswith("#") and extent(fields) == 1
    )


def header_position(rows: list[list[str]], keys: set[str]) -> int:
    """The first row that has a known heading, or else is about as wide as the rows below."""
    for position, fields in enumerate(rows if keys else ()):
        if extent(fields) > 1 and not keys.isdisjoint(map(heading_key, fields)):
            return position
    filled = [sum(bool(field.strip()) for field in fields) for fields in rows]
    typical = median_high(filled[len(filled) // 2 :])
    for position, fields in enumerate(rows[:-1]):
        if is_comment(fields) and filled[position] != typical:
            continue
        # Above a row of numbers, a header may lack its corner, or a name or two.
        nearly = 2 * filled[position] + 1 >= typical and filled[position] + 2 >= min(typical, 4)
        above_numbers = any(map(is_number, rows[position + 1][1:]))
        if filled[position] >= max(typical, 2) or (nearly and above_numbers):
            return position
    return 0
