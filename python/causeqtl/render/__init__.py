"""Style, drawing and the HTML page, from plain tables. Only this layer needs Matplotlib."""
