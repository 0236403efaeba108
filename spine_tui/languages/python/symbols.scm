(function_definition) @function
(class_definition) @class
(decorated_definition) @wrapper
(expression_statement . (string) .) @docstring @preamble
[(import_statement) (import_from_statement) (future_import_statement)] @import
(keyword_argument name: (_) @label)
(assignment left: (identifier) @list right: (_) @exports (#eq? @list "__all__"))
