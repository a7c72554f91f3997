"""The public audit: it joins the measuring, the report and the plain maps that the report shows."""
