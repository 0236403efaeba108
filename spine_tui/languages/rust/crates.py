"""What a test outside a crate can reach of it."""

import re
from pathlib import PurePosixPath

from spine_tui.languages.new_tests import Read, nearest


def public_path(read: Read, path: str, symbol: str) -> str:
    """As in `use shop::cart::*`: the module of a public function. Empty if it is out of reach."""
    crate, manifest = nearest(read, path, "Cargo.toml")
    names = [
        re.search(rf'(?m)^\[{key}\][^\[]*?^name *= *"(.+)"', manifest) for key in ("lib", "package")
    ]
    name, file, folder = next(filter(None, names), None), PurePosixPath(path), crate / "src"
    source, function = _text(read, file), symbol.rpartition(".")[2]
    # One that is yet to be written will be public if its fellows are.
    wanted = re.escape(function) if re.search(rf"\b{re.escape(function)}\b", source) else r"\w+"
    is_public = re.search(rf"\bpub (\w+ )*(fn|struct|enum) {wanted}\b", source)
    if not (name and is_public and file.is_relative_to(folder)):
        return ""
    modules = [*file.relative_to(folder).with_suffix("").parts]
    modules = modules[:-1] if modules[-1] == "mod" or modules == ["lib"] else modules
    parent = _text(read, folder / "lib.rs")
    for module in modules:
        if not re.search(rf"(?m)^pub mod {re.escape(module)};", parent):
            return ""
        folder /= module
        parent = _text(read, folder.with_suffix(".rs")) or _text(read, folder / "mod.rs")
    return "::".join([name[1].replace("-", "_"), *modules])


def _text(read: Read, path: PurePosixPath) -> str:
    return read(str(path)).decode("utf-8-sig", errors="replace")
