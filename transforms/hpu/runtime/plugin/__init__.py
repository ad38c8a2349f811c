"""What forge adds to Intel's plugin: a package for each feature, and here what they all see.

A Protocol whose docstring is a qualified name stands for that class. mypy holds forge's code to
the Protocol, and the build holds the class to it.
"""
