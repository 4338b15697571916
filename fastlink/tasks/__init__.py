"""Tasks and their stored results: on threads or a cluster, in memory or in a work folder."""
