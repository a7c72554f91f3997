"""Hide one attribute of a data set, keep the rest, and see how well it worked."""
