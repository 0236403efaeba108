(function_item) @function
[(struct_item) (enum_item) (union_item) (trait_item)] @class
(impl_item type: (_) @owner) @members
(mod_item) @namespace
(attribute_item) @decorator
(inner_attribute_item) @preamble
(use_declaration) @import
