# Snakemake reads this by itself where the Snakefile beside it is the main one.
keep-going: true
# postmoore locks the run folder in a way that a killed run cannot leave behind.
nolock: true
rerun-incomplete: true
