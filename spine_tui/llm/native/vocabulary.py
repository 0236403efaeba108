"""Messages to tokens through the model's own chat template, and tokens back to bytes."""

import ctypes
import re
import secrets
from collections.abc import Collection
from typing import Any

import llama_cpp
from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from spine_tui.llm.provider import ModelError

_CONTROL = llama_cpp.LLAMA_TOKEN_ATTR_CONTROL | llama_cpp.LLAMA_TOKEN_ATTR_UNKNOWN


class Vocabulary:
    def __init__(self, model: llama_cpp.llama_model_p) -> None:
        handle = llama_cpp.llama_model_get_vocab(model)
        assert handle
        self.handle = handle
        self._controls = {
            self._text(token): token
            for token in range(llama_cpp.llama_vocab_n_tokens(handle))
            if llama_cpp.llama_vocab_get_attr(handle, token) & _CONTROL and self._text(token)
        }
        self._call_markers = {text for text in self._controls if "call" in text.lower()}
        longest_first = sorted(self._controls, key=len, reverse=True)
        self._control = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")
        # Control text in a message is disguised until the template's own has been picked out.
        self._disguise = secrets.token_hex(16)
        self._disguised = re.compile(rf"{self._disguise}\((\d+)\)")
        self._template = self._read_template(model)

    def render(self, request: dict[str, Any]) -> str:
        """The prompt up to where the reply starts, for `tokenize`.

        Of all control text in messages, only the markers of the model's own calls stay tokens.
        """
        messages = [
            self._all_plain(m, self._call_markers if m["role"] == "assistant" else ())
            for m in request["messages"]
        ]
        tools, think = self._all_plain(request["tools"]) or None, request["thinking_budget"] > 0
        try:
            # Families differ in their names for the same things.
            return self._template(
                messages=messages,
                tools=tools,
                xml_tools=tools,
                enable_thinking=think,
                thinking=think,
            ).prompt
        # A template is a program from a stranger, and fails with whatever its lookups raise.
        except Exception as error:
            raise ModelError(
                f"The model's chat template refused the messages ({error}). Use another model."
            ) from error

    def plain(self, text: str, kept: Collection[str] = ()) -> str:
        """`text` in a form that `tokenize` never turns into control tokens, but for `kept`."""
        return self._control.sub(
            lambda m: m[0] if m[0] in kept else f"{self._disguise}({self._controls[m[0]]})", text
        )

    def _all_plain(self, value: Any, kept: Collection[str] = ()) -> Any:
        if isinstance(value, dict):
            return {self.plain(key): self._all_plain(item, kept) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._all_plain(item) for item in value]
        return self.plain(value, kept) if isinstance(value, str) else value

    def tokenize(self, prompt: str) -> list[int]:
        tokens: list[int] = []
        for index, part in enumerate(self._control.split(prompt)):
            if index % 2:
                tokens.append(self._controls[part])
                continue
            if tokens and self._swallows_following_space(tokens[-1]):
                part = part.lstrip()
            tokens += self._tokenize_text(self._disguised.sub(self._undisguise, part))
        start = llama_cpp.llama_vocab_bos(self.handle)
        if llama_cpp.llama_vocab_get_add_bos(self.handle) and tokens[:1] != [start]:
            tokens.insert(0, start)
        return tokens

    def tokenize_after(self, text: str) -> list[int]:
        """As a continuation: with no start token, and no space of the tokenizer's own."""
        tokens = self._tokenize_text(text)
        if b"".join(map(self.piece, tokens)) == text.encode(errors="replace"):
            return tokens
        return self._tokenize_text(f"\n{text}")[len(self._tokenize_text("\n")) :] or tokens

    def piece(self, token: int) -> bytes:
        size = -llama_cpp.llama_token_to_piece(self.handle, token, b"", 0, 0, True)
        buffer = ctypes.create_string_buffer(size)
        llama_cpp.llama_token_to_piece(self.handle, token, buffer, size, 0, True)
        return buffer.raw

    def ends_reply(self, token: int) -> bool:
        return bool(llama_cpp.llama_vocab_is_eog(self.handle, token))

    def _tokenize_text(self, text: str) -> list[int]:
        data = text.encode(errors="replace")
        room = 3 * (len(data) + 1)  # SentencePiece adds a space, and spells each in three bytes
        out = (llama_cpp.llama_token * room)()
        count = llama_cpp.llama_tokenize(self.handle, data, len(data), out, room, False, False)
        return list(out[:count])

    def _undisguise(self, match: re.Match[str]) -> str:
        return self._text(int(match[1]))

    def _swallows_following_space(self, token: int) -> bool:
        attributes = llama_cpp.llama_vocab_get_attr(self.handle, token)
        return bool(attributes & llama_cpp.LLAMA_TOKEN_ATTR_RSTRIP)

    def _text(self, token: int) -> str:
        if token < 0:  # the model has no such token
            return ""
        return str(llama_cpp.llama_vocab_get_text(self.handle, token), errors="replace")

    def _read_template(self, model: llama_cpp.llama_model_p) -> Jinja2ChatFormatter:
        template = llama_cpp.llama_model_chat_template(model, None)
        advice = "Use the instruct or chat version of the model."
        if not template:
            raise ModelError(f"This GGUF file has no chat template. {advice}")
        try:
            return Jinja2ChatFormatter(
                template.decode(errors="replace"),
                eos_token=self._text(llama_cpp.llama_vocab_eos(self.handle)),
                bos_token=self._text(llama_cpp.llama_vocab_bos(self.handle)),
            )
        except TemplateError as error:
            raise ModelError(f"This GGUF's chat template is invalid ({error}). {advice}") from error
