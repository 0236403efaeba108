[(function_declaration) (generator_function_declaration) (method_definition)] @function
[(arrow_function) (function_expression) (generator_function)] @function
[(class_declaration) (class)] @class
(object) @members
[(arguments) (array)] @local
(decorator) @decorator
[(export_statement) (lexical_declaration) (variable_declaration)] @wrapper
(variable_declarator name: (_) @name) @wrapper
(expression_statement (assignment_expression left: (_) @name) @wrapper) @wrapper
(pair key: (_) @name) @wrapper
(class_body (_ [(property_identifier) (private_property_identifier)] @name value: (_)) @wrapper)
[(hash_bang_line) (expression_statement (string))] @preamble
(import_statement) @import
(_ (variable_declarator value: (call_expression . (_) @call (#eq? @call "require")))) @import
(_ (variable_declarator value: (_ . (call_expression . (_) @call (#eq? @call "require"))))) @import
