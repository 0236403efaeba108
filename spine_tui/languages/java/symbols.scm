[(method_declaration) (constructor_declaration) (compact_constructor_declaration)] @function
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @class
[(object_creation_expression) (enum_constant) (lambda_expression)] @local
[(annotation) (marker_annotation)] @decorator
(package_declaration) @preamble
(import_declaration) @import
