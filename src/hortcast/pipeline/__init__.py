"""What is said of a house at one moment, and the runs that write it down."""
