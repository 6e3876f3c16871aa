"""Data sets in the workspace: the catalog, the demo sets, importing and exporting."""
