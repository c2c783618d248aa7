"""What a search writes or shows: pictures, tables, pages and the notebook widget."""
