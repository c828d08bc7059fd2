"""Clusters, and the jobs that compute what a store lacks."""
