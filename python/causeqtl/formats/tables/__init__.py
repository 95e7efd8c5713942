"""Tables of values, from text, workbooks, data frames and other programs' layouts."""
