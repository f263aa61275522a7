"""Where readings come from by themselves: a module for each kind, all of one shape."""
