# Runs a study: snakemake --cores all | --profile cluster [--config study=FILE results=DIR]
# It is also a module for your own workflow: see docs/snakemake.md.

from snakemake.utils import min_version

from postmoore.study.execute.workflow import open_study

min_version("9.27")

study = open_study(config, workflow)


rule all:
    """Print the verdicts, and fail if a record has failed or a requirement is not met."""
    input:
        bundle=study.file("bundle.zip"),
        batches=lambda _: study.markers,
    output:
        study.work("passed"),
    log:
        study.work("verdict.log"),
    localrule: True
    conda:
        study.environment
    params:
        step=study.step("verdict"),
    shell:
        "exec {params.step:q} {log:q}"


# A module's rules get other names, which `-R` uses. The first rule shows how.
study.make_plan(name_of_all=rules.all.rule.name)


envvars:
    study.variable,


include: "workflows/experiments.smk"
include: "workflows/results.smk"


onstart:
    study.start()


onsuccess:
    study.end()


onerror:
    study.end(has_failed=True)
