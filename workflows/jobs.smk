import sys

from postmoore.study.engine import QUIET


# The output is only a marker. Snakemake deletes the outputs of a failed job, and results must outlive that.
rule job:
    input:
        lambda wildcards: study.markers(study.job(wildcards).after),
    output:
        study.file("{job}", ".done"),
    log:
        study.file("{job}", ".runner.log"),
    # Every first repeat comes before any second one, so that drift does not look like a difference.
    priority: lambda wildcards: -study.job(wildcards).first.repeat
    threads: lambda wildcards: study.job(wildcards).first.resources.threads
    resources:
        quiet=lambda wildcards: QUIET if study.job(wildcards).timed else 1,
    params:
        python=sys.executable,
        job=lambda wildcards: study.file(wildcards.job, ".json"),
    shell:
        "exec {params.python:q} -P -m postmoore.study.runner {params.job:q} 2> {log:q}"
