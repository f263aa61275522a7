"""The study of doi:10.3390/agriculture15232461, as published and in time order."""
