"""Ways to move through a level. An iterator is a fixed recipe; a `Cursor` says where it is."""
