"""The DNSR paper's theory, put to the test."""

from experiments.theory.bound import bound
from experiments.theory.mutual_coherence import mutual_coherence
from experiments.theory.neuron import neuron
from experiments.theory.orientation import orientation

__all__ = ["bound", "mutual_coherence", "neuron", "orientation"]
