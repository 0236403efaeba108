[(abstract_class_declaration) (interface_declaration) (enum_declaration)] @class
(internal_module) @namespace
