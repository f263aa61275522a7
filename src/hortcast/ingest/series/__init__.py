"""From tables to series: which source each row belongs to, and faults of whole rows."""
