"""The handlers of ops, a module for each dialect, imported when one of its ops is reached."""
