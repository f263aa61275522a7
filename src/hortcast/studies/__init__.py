"""The studies of the two papers, and one across greenhouses, assembled from the library's parts."""
