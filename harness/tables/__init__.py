"""Users' tables, as spreadsheets and eye trackers really save them."""
