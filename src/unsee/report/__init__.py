"""An audit as text, as one offline HTML page, and a map as a figure."""
