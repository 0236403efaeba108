[(function_declaration) (func_literal)] @function
(method_declaration receiver: (_) @owner) @function
[(struct_type) (interface_type)] @class
(type_declaration (type_spec name: (_) @name) @wrapper) @wrapper
(package_clause) @preamble
(import_declaration) @import
