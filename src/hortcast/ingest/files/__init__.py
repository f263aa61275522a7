"""From paths to tables: finding the files, their formats and their layouts."""
