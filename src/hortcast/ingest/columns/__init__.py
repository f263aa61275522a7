"""What a column is, by its name, its neighbours and the site file."""
