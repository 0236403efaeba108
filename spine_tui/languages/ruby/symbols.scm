[(method) (singleton_method)] @function
[(class name: (_)) (module name: (_))] @class
((comment) @preamble (#match? @preamble "^#!|frozen_string_literal:|coding[:=]"))
(call !receiver method: (identifier) @call (#any-of? @call "require" "require_relative")) @import
(call method: (identifier) @method_call)
(call receiver: (_) method: (identifier) @label)
