"""What the app's model picker and the demo ask about llama.cpp."""

from spine_tui.llm.native.build import is_built

HOW_TO_ADD = "in a clone of spine-tui: pip install '.[llama]', which needs a C++ compiler"


def has_llama_extra() -> bool:
    return is_built()
