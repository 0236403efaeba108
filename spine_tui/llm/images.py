"""Images in prompts. A message names one by its hash, so no stored text holds its bytes."""

import base64
import hashlib
import io
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from spine_tui.errors import SpineError
from spine_tui.llm.provider import Image, Message, Request

MOST_SHOWN = 4  # of a prompt's images, the latest
UNSEEN = "[an image that cannot be shown to you]"
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_MOST_PIXELS, _LONGEST_SIDE, _MOST_PIXELS_READ = 1_150_000, 1568, 50_000_000
_PIXELS_PER_TOKEN = 750  # Anthropic's rate, and a little more than Qwen's
_LEAST_TOKENS = 300  # some models take the same for every image
_TAG = re.compile(r"\[image ([0-9a-f]{64})\]")


class ImageError(SpineError):
    pass


def is_image(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _SUFFIXES


def tag_for(content: bytes) -> str:
    return f"[image {hashlib.sha256(content).hexdigest()}]"


def tagged_in(messages: Iterable[Message]) -> list[str]:
    """The hashes of the images to show."""
    found = [name for m in messages if m.role == "user" for name in _TAG.findall(m.content)]
    return [*dict.fromkeys(reversed(found))][:MOST_SHOWN]


def split(message: Message, images: Mapping[str, Image]) -> tuple[str, list[Image]]:
    """Its text as the model is to read it, and the images that go with it."""
    names = [*dict.fromkeys(n for n in _TAG.findall(message.content) if n in images)]
    if message.role != "user":
        return message.content, []
    text = _TAG.sub(
        lambda tag: f"[image {names.index(tag[1]) + 1}]" if tag[1] in names else UNSEEN,
        message.content,
    )
    return text, [images[name] for name in names]


def without_images(request: Request) -> Request:
    messages = (replace(m, content=split(m, {})[0]) for m in request.messages)
    return replace(request, messages=tuple(messages), images={})


def tokens_of(request: Request) -> int:
    return sum(i.tokens for message in request.messages for i in split(message, request.images)[1])


def prepared(content: bytes, name: str, most_tokens: int = _LEAST_TOKENS) -> Image:
    """Upright, of a size and a type that every server takes, and with its pixels alone."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with warnings.catch_warnings(action="ignore"):
            opened = Pillow.open(io.BytesIO(content), formats=_FORMATS)
            if opened.width * opened.height > _MOST_PIXELS_READ:
                raise Pillow.DecompressionBombError
            is_photo = opened.format in ("JPEG", "MPO")
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Pillow.DecompressionBombError:
        raise ImageError(f"{name} has over {_MOST_PIXELS_READ:,} pixels. Shrink it.") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise ImageError(f"{name} is not a whole PNG, JPEG, GIF, WebP or BMP image.") from None
    width, height = picture.size
    pixels = min(_MOST_PIXELS, most_tokens * _PIXELS_PER_TOKEN)
    scale = min(1, (pixels / width / height) ** 0.5, _LONGEST_SIDE / max(width, height))
    picture = picture.resize((max(1, int(width * scale)), max(1, int(height * scale))))
    flat, file = Pillow.new("RGB", picture.size, "white"), io.BytesIO()
    flat.paste(picture, mask=picture)
    kind = "jpeg" if is_photo else "png"
    flat.save(file, kind, quality=90)
    tokens = max(_LEAST_TOKENS, flat.width * flat.height // _PIXELS_PER_TOKEN)
    return Image(f"image/{kind}", base64.b64encode(file.getvalue()).decode(), tokens)
