"""From a file to features and labels. It prints nothing: what it has to say is in its notes."""
