"""`unsee.audit` and its result: they join the probing to the report."""
