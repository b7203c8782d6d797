"""The network as one page of HTML and SVG. Served, it can be filtered. Saved, it is the summary."""
