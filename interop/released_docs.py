"""Makes a crate of the Rust in a release's README, manual, examples and API reference.

`released_docs.py RELEASE CRATE` takes a checkout of the release. `.ci/compatibility` uses it.
"""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The upgrade steps: a pattern, what replaces it, and words that the changelog must have for it.
UPGRADES = [
    (r"\.read_any\(\)", ".read::<ndnpy::AnyArray>()", "`read_any()`"),
    (r"(\w+\.reader\(\))\.preview_with\(&(\w+)\)", r"\2.print(&\1)", "`preview_with(&options)`"),
    (r"ndnpy::ParseDTypeError", "ndnpy::Error", "`ParseDTypeError`"),
    (r"npy\.into_inner\(\)\.into_inner\(\)", "file.clone()", "`NpyReader::into_inner()`"),
]

# Its blocks are the parts of one program that needs other crates. `.ci/other-crates` runs them.
LEFT_OUT = "other-crates.md"

MANIFEST = f"""
[package]
name = "released-docs"
edition = "2024"

[workspace]

[dependencies]
fastrand = "2"
half = "2.7"
ndarray = "0.17"
ndnpy = {{ path = '{ROOT}', features = ["derive", "half", "mmap", "pickle", "remote"] }}
num-complex = "0.4"
tempfile = "3"
"""


def examples_in(text: str) -> Iterator[str]:
    for block in re.finditer(r"^```(\S*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        if block[1].split(",")[0] in ["", "rust", "no_run"]:
            yield block[0]


def documentation(release: Path) -> Iterator[tuple[Path, str]]:
    for page in [release / "README.md", *sorted(release.glob("docs/*.md"))]:
        if page.name != LEFT_OUT:
            yield page, page.read_text()
    for source in sorted(release.glob("src/**/*.rs")):
        lines = re.findall(r"^ *//[/!] ?(.*)$", source.read_text(), re.MULTILINE)
        yield source, "\n".join(lines)


def upgraded(code: str, used: set[str]) -> str:
    for pattern, replacement, _ in UPGRADES:
        code, count = re.subn(pattern, replacement, code)
        if count:
            used.add(pattern)
    return code


def main() -> None:
    release, crate = map(Path, sys.argv[1:])
    shutil.copytree(release / "fixtures", crate / "fixtures")
    (crate / "Cargo.toml").write_text(MANIFEST)
    used: set[str] = set()
    modules = []
    for path, text in documentation(release):
        name = re.sub(r"\W", "_", str(path.relative_to(release))).lower()
        for number, example in enumerate(examples_in(text)):
            lines = "".join(f"/// {line}\n" for line in upgraded(example, used).splitlines())
            modules.append(f"{lines}pub mod {name}_{number} {{}}\n")
    for folder in ["src", "examples"]:
        (crate / folder).mkdir()
    (crate / "src" / "lib.rs").write_text("\n".join(modules))
    for program in release.glob("examples/*.rs"):
        (crate / "examples" / program.name).write_text(upgraded(program.read_text(), used))

    assert len(modules) > 50, "the examples were not found"
    changelog = (ROOT / "CHANGELOG.md").read_text()
    for pattern, _, words in UPGRADES:
        assert pattern in used, f"no example needs the step {pattern}"
        assert words in changelog, f"the changelog lacks the step for {words}"


if __name__ == "__main__":
    main()
