(function_definition) @function
[(struct_specifier body: (_)) (union_specifier body: (_)) (enum_specifier body: (_))] @class
(type_definition declarator: (_) @name) @wrapper
(preproc_call) @preamble
(preproc_include) @import
