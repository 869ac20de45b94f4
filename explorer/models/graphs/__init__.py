"""Graph-level models, one file each. They import torch only when a network is built."""

# The training settings that affect every graph-level network.
NETWORK_SETTINGS = ("device", "hidden", "lr", "dropout", "weight_decay", "epochs", "patience")
NETWORK_DEFAULTS = {"lr": 0.001, "dropout": 0.5, "epochs": 200, "patience": 30}
