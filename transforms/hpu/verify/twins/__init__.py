"""Serve a model's *twin*, which has its config's switches, small sizes and random weights.

Like `serving`, whose engines it uses, this runs in the user's interpreter.

- `shrinking` makes the twin's config, and `weights` fills its network so that no fault is hidden.
- `twin` saves it for an engine, and computes with transformers what it should answer.
- `waves` is the traffic, `judging` compares, and `like` is the program.
"""
