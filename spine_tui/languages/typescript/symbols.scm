[(abstract_class_declaration) (interface_declaration) (enum_declaration)] @class
(internal_module) @namespace
; A `declare` block holds no code, and its names must not pass for the real definitions.
(ambient_declaration) @local
