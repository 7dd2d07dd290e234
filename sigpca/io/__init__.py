"""Containers and files to and from a Recording, and the model file."""
