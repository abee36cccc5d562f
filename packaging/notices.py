"""Writes the notices for a bundle, from the metadata of the crates and conda packages that are in it."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
LICENCE_FILES = ("licen", "copying", "copyright", "notice", "unlicense", "ofl", "ufl")
PREAMBLE = """GeoParquet Writer is under the MIT or the Apache 2.0 licence, at your choice.
It comes with the works below, unchanged. The numbers lead to the licence texts at the end.
A work without a number comes with no text of its own, and the standard text of its licence applies.

The shared libraries are separate files, which you may replace. Some are under
the GPL, whose terms apply to passing on this bundle as a whole.
"""


@dataclass(frozen=True)
class Work:
    name: str
    licence: str
    source: str
    texts: list[Path]


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked"], cwd=PROJECT, encoding="utf-8")


def crates(target: str) -> Iterator[Work]:
    tree = cargo("tree", "--target", target, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {" ".join(line.split()[:2]) for line in tree.splitlines()}
    for package in json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))["packages"]:
        name, version = package["name"], package["version"]
        if package["source"] and f"{name} v{version}" in linked:
            # Deeper folders hold the licences of the C code and the fonts that some crates carry.
            files = Path(package["manifest_path"]).parent.rglob("*")
            texts = [file for file in files if file.name.lower().startswith(LICENCE_FILES) and file.suffix != ".rs"]
            source = package["repository"] or f"the crate {name}"
            yield Work(f"{name} {version}", package["license"] or "see its text", source, texts)


def conda_packages(prefix: Path, files: set[str], built_by: str | None) -> Iterator[Work]:
    """The packages that own one of `files`, or all of them if no file is named."""
    unowned = set(files)
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_text(encoding="utf-8"))
        owned = files & {Path(file).name for file in record["files"]}
        unowned -= owned
        if owned or not files:
            info = Path(record["extracted_package_dir"]) / "info"
            if not info.is_dir():
                sys.exit(f"micromamba's cache has lost {record['name']}: delete {prefix} and try again")
            about = json.loads((info / "about.json").read_text(encoding="utf-8"))
            name = record["name"] if built_by else f"{record['name']} {record['version']}"
            recipe = built_by or f"conda-forge, build {record['build']}, whose recipe is in the package"
            source = f"{about.get('dev_url') or about['home']}\n    Built by: {recipe}"
            yield Work(name, record["license"], source, list((info / "licenses").rglob("*")))
    if unowned:
        sys.exit(f"no package owns {', '.join(sorted(unowned))}")


def render(sections: dict[str, Iterable[Work]]) -> str:
    numbers: dict[str, int] = {}

    def cite(files: Iterable[Path]) -> str:
        texts = (file.read_text(encoding="utf-8", errors="replace").strip() for file in sorted(files) if file.is_file())
        return "".join(f" [{number}]" for number in sorted({numbers.setdefault(t, len(numbers) + 1) for t in texts}))

    lines = [PREAMBLE, (PROJECT / "assets/README.md").read_text(encoding="utf-8")]
    lines.append(f"The fonts' licences:{cite((PROJECT / 'assets/fonts').glob('*LICENSE*'))}")
    for title, works in sections.items():
        lines.append(f"\n# {title}\n")
        for work in sorted(works, key=lambda work: work.name.lower()):
            lines.append(f"{work.name}: {work.licence}{cite(work.texts)}\n    Source: {work.source}")
    lines.append("\n# Licence texts")
    lines.extend(f"\n[{number}] {'-' * 70}\n\n{text}" for text, number in numbers.items())
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--target", required=True, help="the Rust target")
    parser.add_argument("--conda", type=Path, required=True, help="the environment that the libraries are from")
    parser.add_argument("--libraries", type=Path, help="the bundle's folder of them, if it has only some")
    parser.add_argument("--like", nargs=2, metavar=("ENVIRONMENT", "BUILDER"), help="libraries that another has built")
    given = parser.parse_args()
    files = {file.name for file in given.libraries.iterdir()} if given.libraries else set()
    libraries = list(conda_packages(given.conda, files, None))
    if given.like:
        libraries += conda_packages(Path(given.like[0]), set(), given.like[1])
    rust = Work("The Rust standard library", "MIT OR Apache-2.0", "https://github.com/rust-lang/rust", [])
    sections: dict[str, Iterable[Work]] = {"Shared libraries": libraries, "Crates": [rust, *crates(given.target)]}
    given.output.write_text(render(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
