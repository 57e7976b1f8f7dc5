"""Writes files to import. Rows are streamed, since a child process's peak memory starts from ours."""

import csv
import json
import random
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

from harness.node import WORDS

Rows = Iterator[dict[str, str]]

SHEET = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def campaign(count: int) -> Rows:
    """A recipient and a destination."""
    for number in range(count):
        url = f"https://www.example.com/{random.choice(WORDS)}?ref={random.getrandbits(48):x}"
        yield {"email": f"reader{number}@example.com", "url": url}


def migration(count: int) -> Rows:
    """Another product's export, with slug, title, tags, date and clicks."""
    for row in campaign(count):
        first, second = random.choices(WORDS, k=2)
        yield {
            "Short link": f"https://old.example/{random.getrandbits(64):x}",
            "Destination URL": row["url"],
            "Title": f"{first} {second}".title(),
            "Tags": f"{first}, {second}",
            "Created at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1.5e9 + random.getrandbits(27))),
            "Clicks": str(random.getrandbits(10)),
        }


def write_csv(path: Path, rows: Rows) -> Path:
    with path.open("w", newline="") as file:
        first = next(rows)
        writer = csv.writer(file)
        writer.writerows([first.keys(), first.values()])
        writer.writerows(row.values() for row in rows)
    return path


def write_json_lines(path: Path, rows: Rows) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def write_campaign_workbook(path: Path, count: int) -> Path:
    """With every text in the table of shared strings, as Excel saves it."""

    def relation(kind: str, target: str) -> str:
        return (
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="r1" Type="{OFFICE}/{kind}" Target="{target}"/></Relationships>'
        )

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("_rels/.rels", relation("officeDocument", "xl/workbook.xml"))
        archive.writestr("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml"))
        sheets = '<sheets><sheet name="Readers" sheetId="1" r:id="r1"/></sheets>'
        archive.writestr("xl/workbook.xml", f'<workbook {SHEET} xmlns:r="{OFFICE}">{sheets}</workbook>')
        with zipfile.Path(archive, "xl/sharedStrings.xml").open("w") as part:
            part.write(f"<sst {SHEET}><si><t>email</t></si><si><t>url</t></si>")
            part.writelines(f"<si><t>{text}</t></si>" for row in campaign(count) for text in row.values())
            part.write("</sst>")
        with zipfile.Path(archive, "xl/worksheets/sheet1.xml").open("w") as part:
            part.write(f"<worksheet {SHEET}><sheetData>")
            part.writelines(
                f'<row r="{line}"><c r="A{line}" t="s"><v>{2 * line - 2}</v></c>'
                f'<c r="B{line}" t="s"><v>{2 * line - 1}</v></c></row>'
                for line in range(1, count + 2)
            )
            part.write("</sheetData></worksheet>")
    return path
