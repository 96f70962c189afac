"""How each op is lowered: a module for each dialect, loaded when one of its ops is met."""
