[(function_definition) (method_declaration) (anonymous_function) (arrow_function)] @function
[(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration)] @class
(object_creation_expression) @local
(attribute_list) @decorator
[(php_tag) (namespace_definition) (declare_statement)] @preamble
(namespace_use_declaration) @import
