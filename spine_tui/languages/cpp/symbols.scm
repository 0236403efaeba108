(class_specifier body: (_)) @class
(lambda_expression) @local
(template_declaration) @wrapper
(namespace_definition) @preamble
