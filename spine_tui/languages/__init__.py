"""What is known of each programming language. It may import `workspace` and all below it.

A language is a folder, which nothing lists, and a dependency on its tree-sitter grammar. The
folder's `__init__.py` has a subclass of `Language`, which needs only `extensions`. Its
`symbols.scm` is a query, such as `(function_definition) @function`, with these captures:

@function, @class     a definition, named by its `name` field; one with no name is no symbol
@namespace, @members  a node that only qualifies the names in it; functions in @members are methods
@local                a node inside which nothing is a symbol
@wrapper, @name       a node that belongs to the one definition in it, as `export` does; and its
                      child that names that definition
@owner                the type that a definition belongs to, such as a Go receiver
@decorator            an attribute before a definition, or at its start
@docstring            a statement that is only a string of prose
@import, @preamble    an import; and whatever new imports must come after
@method_call          for renames: a called method's name
@label, @exports      a name that is no use of a definition; a list of exported names as strings
"""
