import torch

from redescent.machine import frameworks


def test_what_is_found_without_an_import_is_what_pytorch_says():
    assert frameworks.is_built_for_cuda("torch") == torch.backends.cuda.is_built()
    assert frameworks.runs_on_this_card("torch") == torch.cuda.is_available()
