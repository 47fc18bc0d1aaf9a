rule plan:
    """Save the plan, which was made in memory so that a dry run changes nothing."""
    input:
        draft=study.draft if study.is_new else ancient(study.draft),
    output:
        plan=study.work("plan.json"),
        rules=study.work("rules.json"),
    log:
        study.work("plan.log"),
    localrule: True
    conda:
        study.environment
    params:
        step=study.step("plan"),
    shell:
        "exec {params.step:q} {log:q} {input.draft:q}"


# A rule for each experiment, and a job for each batch of its points.
# The output is only a marker: Snakemake deletes the outputs of a failed job, and results must outlive that.
# There is no `container:`, which would put the MPI launcher inside the image. The runner starts the image.
for experiment in study.rules.experiments:

    rule:
        name:
            experiment.name
        input:
            unpack(study.inputs_of(experiment, finished=ancient)),
        output:
            study.work("{batch}.done"),
        log:
            study.work("{batch}.runner.log"),
        wildcard_constraints:
            batch=experiment.pattern,
        priority: experiment.priority
        retries: experiment.retries
        localrule: experiment.is_local
        conda:
            experiment.conda
        threads: experiment.threads
        resources:
            **experiment.resources,
        params:
            python=experiment.python,
            job=study.work("{batch}.json"),
        shell:
            "test -e {params.job:q} || exec touch {output:q}; "
            "exec {params.python:q} -P -m postmoore.study.execute.runner {params.job:q} 2> {log:q}"
