"""The default method. docs/method.md explains it, and recipe.py is the place to start reading."""
