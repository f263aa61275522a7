"""Explainable Deep Learning for Greenhouse Horticulture (doi:10.20944/preprints202602.1268.v1)."""
