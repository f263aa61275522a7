"""The probabilistic networks of doi:10.3390/agriculture15232461."""
