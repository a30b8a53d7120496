"""Optimizers for PyTorch's CPU tensors, with the arguments and state dicts of `torch.optim`."""

from lanewise.optim._adagrad import Adagrad
from lanewise.optim._adam import Adam, AdamW
from lanewise.optim._lion import Lion
from lanewise.optim._sgd import SGD

__all__ = ["SGD", "Adagrad", "Adam", "AdamW", "Lion"]
