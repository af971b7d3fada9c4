"""Networks and labels: how they are read, and the matrix of evidence that a model sees.

The modules here define `Network` and find its vertices by name, and import no reader. `readers` builds a network
from a user's input, `labels` and `attributes` match a user's tables to it, and `datasets` has labelled
networks by name.
"""
