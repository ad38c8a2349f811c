"""The pairs that have been run, by Intel or simulated. Any other pair is called unproven."""

# For a tag of the plugin, the releases of vLLM.
PROVEN = {
    **{tag: (tag,) for tag in ("0.17.1", "0.19.1", "0.21.0", "0.24.0")},
    "0.26.0": (
        *("0.26.0", "0.27.0", "0.27.1", "0.28.0", "0.29.0", "0.30.0"),
        *("0.31.0", "0.32.0", "0.33.0", "0.34.0", "0.35.0"),
    ),
}
