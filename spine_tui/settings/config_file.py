"""Reads a `config.yaml` as people type it, and says what is wrong with one."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from spine_tui.settings.schema import Config, SettingsError, key_word
from spine_tui.workspace.files import fingerprint, read_file

MAX_CONFIG_BYTES = 256 * 1024
_NO_BREAK_SPACE = "\u00a0".encode()


class _Loader(yaml.SafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        """A few lines of aliases can stand for billions of values."""
        waiting, count = [node], 0
        while waiting:
            if (count := count + 1) + len(waiting) > MAX_CONFIG_BYTES:
                raise ValueError("its aliases repeat too much")
            if isinstance(inner := waiting.pop(), yaml.MappingNode):
                waiting += (value for _, value in inner.value)
            elif isinstance(inner, yaml.SequenceNode):
                waiting += inner.value
        return super().construct_document(node)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """YAML lets the last of two equal keys win, which could silently drop a deny rule."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key_word(key.value) in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"`{key.value}` appears twice", problem_mark=key.start_mark
                    )
                seen.add(key_word(key.value))
        return super().construct_mapping(node, deep)


def read_config(path: Path) -> tuple[Config, str | None]:
    """With the fingerprint of the very bytes that it was read from, if there is such a file."""
    content = read_file(path)
    if (misnamed := path.with_suffix(".yml")).exists():
        raise SettingsError(f"{misnamed} is not read. Put its settings in {path.name}.")
    try:
        if len(content or b"") > MAX_CONFIG_BYTES:
            raise ValueError(f"it is over the limit of {MAX_CONFIG_BYTES // 1024} KB")
        return Config.model_validate(yaml.load(content or b"", _Loader) or {}), fingerprint(content)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        cause = first["msg"].removeprefix("Value error, ")
        problem = f"`{where}`: {cause}" if where else cause
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = f"{line}{error.problem}"
    except yaml.reader.ReaderError as error:
        problem = f"it is not UTF-8 text ({error.reason})"
    except RecursionError:
        problem = "it is nested too deeply"
    except ValueError as error:
        problem = str(error)
    if content and (before := content.partition(_NO_BREAK_SPACE))[1] and "U+" not in problem:
        number = before[0].count(b"\n") + 1
        problem += f". Line {number} holds a no-break space, which YAML does not take for a space"
    raise SettingsError(f"Bad config file {path}: {problem}\nCorrect it, or delete the file.")
