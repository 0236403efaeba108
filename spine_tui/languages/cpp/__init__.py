"""C++."""

from spine_tui.languages.c import C


class Cpp(C):
    extensions, name = ".cc .cpp .cxx .hh .hpp .hxx", "C++"


class Header(Cpp):
    """It may hold either language, and the C++ grammar reads both."""

    extensions, name, fence = ".h", "C", "c"
