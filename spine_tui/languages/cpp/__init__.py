"""C++."""

from spine_tui.languages.c import C


class Cpp(C):
    extensions, name = ".cc .cpp .cxx .hh .hpp .hxx .ipp .inl .cppm", "C++"
    implicit_self = True
    test_names = "*_test test_* *_tests *_unittest *-test test-* *Test *Tests"
    declaration = (
        r"\bauto[ &*]+%s *= *(?:new )?(?P<given>[\w:]+(?:<[^;=\n]*>)?)"
        r"|(?P<type>[\w:]+(?:<[^;=()\n]*>)?)(?: const)?[ &*]+%s *[;,=(){:\[]"
    )
    inheritance = (
        r"\b(?:class|struct) (?:\w+ )??(?P<child>\w+)(?: final)?\s*:(?P<parents>[^;{}()]*)\{"
    )


class Header(Cpp):
    """It may hold either language, and the C++ grammar reads both."""

    extensions, name, fence = ".h", "C", "c"
    test_names = C.test_names
