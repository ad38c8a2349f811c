"""Settings that leave a hybrid one layer of each kind."""

LINEAR = {"layer_types": ["linear_attention", "full_attention"], "num_hidden_layers": 2}
MAMBA = {"layer_types": ["mamba", "attention"], "num_hidden_layers": 2, "mamba_d_head": 64}
