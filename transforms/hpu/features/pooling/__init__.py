"""Embedders, classifiers and rerankers."""
