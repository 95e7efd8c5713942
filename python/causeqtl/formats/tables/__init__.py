"""Read tables from text, workbooks, data frames and the layouts of other programs.

A text file or workbook passes through three stages. A `DelimitedFile` splits its lines into cells.
A `Sheet` holds those cells, or a data frame, until the column of IDs is found. A `Grid` holds the
parsed values with their row and column labels. `Table` is no stage: it carries the user's reading
options.
"""
