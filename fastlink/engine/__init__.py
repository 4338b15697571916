"""The stages as a graph of tasks, on threads or a cluster, with their results in a store."""
