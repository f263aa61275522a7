"""When each row is: clocks, time zones and the order of rows."""
