"""The two published protocols, assembled from the library's parts."""
