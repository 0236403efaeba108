"""Small pictures."""

import io

from PIL import Image, PngImagePlugin


def png(size=(8, 8), colour="red", comment=""):
    file, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Comment", comment)
    Image.new("RGB", size, colour).save(file, "png", pnginfo=notes)
    return file.getvalue()
