"""Writes docs/dialects.md and docs/passes.md from the .td files; with --check, compares them."""
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(__file__).resolve().parent.parent
# In the order of the pipeline.
FOLDERS = ["annotate", "lowering", "backend-llvm", "backend-csl"]
DIALECTS = ["tessera", "stencil", "mem", "csl_stencil", "csl_wrapper", "csl"]
ORIGIN = "`./dev reference` generates this page from the `.td` files."

Record = dict[str, Any]


def read_records() -> list[Record]:
    """Our own records, in the source's order, each with its `folder` and its file's `scope`."""
    llvm = subprocess.check_output(["llvm-config-22", "--prefix"], text=True).strip()
    dump = [f"{llvm}/bin/llvm-tblgen", "--dump-json", f"-I{ROOT}", f"-I{llvm}/include"]
    records: dict[tuple[str, str, int, str], Record] = {}
    for folder in FOLDERS:
        files = sorted((ROOT / folder).rglob("*.td"))
        included = re.findall(r'include "(.*)"', "".join(file.read_text() for file in files))
        for file in files:
            if str(file.relative_to(ROOT)) in included:
                continue
            scope = json.loads(subprocess.check_output([*dump, str(file)]))
            for name, record in scope.items():
                if name.startswith("!") or record["!anonymous"]:
                    continue
                source, _, line = record["!locs"][0].partition(":")
                if any(source == ours.name for ours in files):
                    place = folder, source, int(line), name
                    records[place] = dict(record, folder=folder, scope=scope)
    return [records[place] for place in sorted(records)]


def of_class(records: list[Record], name: str) -> list[Record]:
    return [record for record in records if name in record["!superclasses"]]


def prose(record: Record) -> Iterator[str]:
    if record["summary"]:
        yield record["summary"].rstrip(".") + "."
    if record["description"]:
        yield textwrap.dedent(record["description"]).strip()


def signature(op: Record) -> Iterator[str]:
    parts = []
    for title, member in ("Takes", "arguments"), ("Gives", "results"), ("Regions", "regions"):
        if names := [f"`{name}`" for _, name in op[member]["args"] if name]:
            parts.append(f"{title}: {', '.join(names)}.")
    if parts:
        yield " ".join(parts)


def dialects_page(records: list[Record]) -> Iterator[str]:
    yield "# Dialects"
    yield f"{ORIGIN} [Architecture](architecture.md) says how the dialects fit together."
    yield ", ".join(f"[`{name}`](#{name})" for name in DIALECTS)
    for dialect in sorted(of_class(records, "Dialect"), key=lambda d: DIALECTS.index(d["name"])):
        yield f"## `{dialect['name']}`"
        yield from prose(dialect)
        for kind, sigil, owner, name in [
            ("TypeDef", "!", "dialect", "mnemonic"),
            ("AttrDef", "#", "dialect", "mnemonic"),
            ("Op", "", "opDialect", "opName"),
        ]:
            for record in of_class(records, kind):
                if record[owner]["def"] == dialect["!name"]:
                    yield f"### `{sigil}{dialect['name']}.{record[name]}`"
                    yield from prose(record)
                    yield from signature(record) if kind == "Op" else []


def passes_page(records: list[Record]) -> Iterator[str]:
    yield "# Passes"
    yield f"{ORIGIN} Each pass runs alone as `tessera-opt --NAME='OPTION=VALUE' FILE`."
    for folder in FOLDERS:
        yield f"## `{folder}/`"
        for record in of_class(records, "PassBase"):
            if record["folder"] != folder:
                continue
            yield f"### `{record['argument']}`"
            yield from prose(record)
            options = [record["scope"][option["def"]] for option in record["options"]]
            if options:
                rows = [f"| `{each['argument']}` | {each['description']} |" for each in options]
                yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def main() -> None:
    records = read_records()
    for name, page in ("dialects.md", dialects_page), ("passes.md", passes_page):
        path, text = ROOT / "docs" / name, "\n\n".join(page(records)) + "\n"
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"docs/{name} is behind the .td files; run ./dev reference")


if __name__ == "__main__":
    main()
