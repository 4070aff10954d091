"""A program that turns the workbook on its input into JSON: each visible sheet's CSV, by its name.

It runs by itself, since a small workbook can ask for more memory than a machine has. So it imports
nothing of the package.
"""

import csv
import datetime
import io
import json
import sys
import warnings


def cell_text(cell: object) -> str:
    """Write a cell as it was most likely typed."""
    if isinstance(cell, float):
        return f"{cell:.15g}"  # a spreadsheet keeps 15 digits, and shows 16.0 as 16
    if isinstance(cell, datetime.time) and not cell.second:
        return f"{cell.hour}:{cell.minute}"  # perhaps the pair 8:8
    return str(cell).removesuffix(" 00:00:00")


def sheets_of(content: bytes) -> dict[str, str]:
    import python_calamine

    book = python_calamine.load_workbook(io.BytesIO(content))
    sheets = {}
    for sheet in book.sheets_metadata:
        is_table = sheet.typ == python_calamine.SheetTypeEnum.WorkSheet
        if is_table and sheet.visible == python_calamine.SheetVisibleEnum.Visible:
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n")
            # Empty rows stay, so that a line's number is that of its row.
            # An error such as #N/A stays too, as it would in the sheet's CSV.
            table = book.get_sheet_by_name(sheet.name)
            for row in table.to_python(skip_empty_area=False, preserve_errors=True):
                writer.writerow([" ".join(cell_text(cell).split()) for cell in row])
            sheets[sheet.name] = text.getvalue()
    return sheets


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump(sheets_of(sys.stdin.buffer.read()), sys.stdout)
