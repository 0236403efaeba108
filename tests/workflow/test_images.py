"""An image in a request reaches a model that can see, and any other says so."""

import base64
import io
import json

import pytest
from PIL import Image

from spine_tui.llm.images import ImageError, prepared, tag_for
from spine_tui.llm.provider import Message, ProviderConfig, Request
from spine_tui.llm.providers import anthropic
from tests.cli.driver import spine
from tests.images import png
from tests.llm.driving import ignore
from tests.llm.stand_in import StandIn

QUESTION = "What colour is @shot.png?"


def colours(body):
    parts = (p for m in body["messages"] if isinstance(m["content"], list) for p in m["content"])
    urls = (part["image_url"]["url"] for part in parts if part["type"] == "image_url")
    return [opened(url.partition(",")[2]).getpixel((0, 0)) for url in urls]


def opened(data):
    return Image.open(io.BytesIO(base64.b64decode(data)))


def notes(result):
    assert result.outcome == (0, "answered"), result.out
    return " ".join(note["text"] for note in result.all("note"))


def test_each_turn_keeps_the_image_as_it_was_and_the_ledger_holds_none(shop, capable):
    shop.write({"shot.png": png(colour="red")})
    first = spine("ask", QUESTION, "--json")
    shop.write({"shot.png": png(colour="blue")})
    spine("ask", "--follow", "And @shot.png now?")
    assert notes(first) == ""
    assert colours(capable.requests[-1]) == [(255, 0, 0), (0, 0, 255)]
    assert "base64" not in first.out and "iVBOR" not in first.out


def test_a_denied_or_damaged_image_is_left_out_and_named(shop, capable):
    shop.write({"shot.png": png(), "cut.PNG": png()[:60]})
    shop.write({".spine/config.yaml": "permissions:\n  deny: ['Read(shot.png)']\n"})
    said = notes(spine("ask", "Compare @shot.png and @cut.PNG", "--json"))
    assert "cut.PNG is not a whole PNG" in said and "can be shown is at shot.png" in said
    assert colours(capable.requests[-1]) == []


def test_a_server_that_refuses_an_image_gets_the_words_and_the_user_is_told(shop, capable):
    def blind(request, chat=capable.routes["/v1/chat/completions"]):
        if colours(request.body):
            request.lines({"error": {"message": "This is not a multimodal model"}}, status=400)
        else:
            chat(request)

    capable.routes["/v1/chat/completions"] = blind
    shop.write({"shot.png": png()})
    assert "openai:scripted cannot see images" in notes(spine("ask", QUESTION, "--json"))
    assert "cannot be shown to you" in capable.requests[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("sees", [True, False])
def test_ollama_is_sent_one_only_if_it_says_that_it_can_see(shop, model, sees):
    model.routes["/api/show"] = lambda r: r.lines({"capabilities": ["vision"] * sees})
    model.say("Red.")
    shop.write({"shot.png": png()})
    said = notes(spine("ask", QUESTION, "--json"))
    sent = model.requests[-1]["messages"][-1].get("images", [])
    assert [opened(data).size for data in sent] == [(8, 8)] * sees
    assert ("cannot see images" in said) != sees


async def test_anthropic_gets_an_image_block():
    with StandIn() as server:
        stop = json.dumps({"type": "message_stop"})
        server.routes["/v1/messages"] = lambda r: (
            r.begin(),
            r.wfile.write(f"data: {stop}\n\n".encode()),
        )
        provider = anthropic.connect(ProviderConfig("anthropic", "m", server.url, "key"))
        tag, image = tag_for(png()), prepared(png(), "it")
        request = Request((Message("user", f"See {tag}"),), 5, images={tag[7:-1]: image})
        await provider.generate(request, ignore)
        server.shutdown()
    assert server.seen[-1].body["messages"][0]["content"] == [
        {
            "type": "image",
            "source": {"type": "base64", "media_type": "image/png", "data": image.base64},
        },
        {"type": "text", "text": "See [image 1]"},
    ]


def test_an_image_is_shrunk_turned_upright_and_stripped_of_all_but_its_pixels():
    assert b"hunter2" not in base64.b64decode(prepared(png(comment="hunter2"), "it").base64)
    photo, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6  # taken sideways
    Image.new("CMYK", (3200, 800)).save(photo, "jpeg", exif=exif)
    sent = opened(prepared(photo.getvalue(), "it", 2000).base64)
    assert (sent.format, sent.size, dict(sent.getexif())) == ("JPEG", (392, 1568), {})


def test_a_huge_image_is_refused_unread():
    Image.new("1", (8000, 8000)).save(file := io.BytesIO(), "png")
    with pytest.raises(ImageError, match="over 50,000,000 pixels"):
        prepared(file.getvalue(), "it")
