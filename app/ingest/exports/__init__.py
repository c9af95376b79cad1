"""The one reader of files: from bytes, through a table and its layout, to channels that fit a meter."""
