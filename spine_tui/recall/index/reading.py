"""A file as the index and the embedder get it: with its secrets masked."""

import hashlib
from pathlib import Path

from spine_tui.masking.masks import mask_for
from spine_tui.masking.secrets import Known, Secrets


class Reader:
    """It learns nothing on the way, so that every process reads a file alike."""

    def __init__(self, root: Path, known: Known) -> None:
        self.known = known
        self._root = root
        self._secrets = Secrets(*known, learns=False)
        masks = "".join(map(mask_for, known.values))
        self.version = hashlib.sha256(masks.encode()).hexdigest()[:8]

    def read(self, path: str) -> bytes:
        content = (self._root / path).read_bytes()
        return content if b"\0" in content[:8000] else self._secrets.mask_bytes(content)
