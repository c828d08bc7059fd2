"""The files of `decon mixtures`: qPCR and expression inputs, and the tables it writes."""
