"""This folder is a package so that its clusters and services end with its tests. Even idle, they slow the rest."""
