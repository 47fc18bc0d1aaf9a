"""A model of fabrics and of the collectives on them, for machines that cannot be measured."""
