"""Files as people save them, the kinds of their columns, and their form as a matrix."""
