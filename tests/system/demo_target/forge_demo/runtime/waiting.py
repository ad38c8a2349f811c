import torch


def synchronize(device=None):
    if torch.accelerator.is_available():
        torch.accelerator.synchronize(device)
