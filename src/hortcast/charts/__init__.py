"""The look of every figure, and charts over time for pages, reports and notebooks."""
