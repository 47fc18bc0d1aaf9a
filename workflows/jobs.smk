# A rule for each job, since jobs differ in which resources they have at all.
# The output is only a marker: Snakemake deletes the outputs of a failed job, and results must outlive that.
# There is no `container:`, which would put the MPI launcher inside the image. The runner starts the image.
for job in study.saved.rules:

    rule:
        name:
            job.name
        input:
            job.after,
        output:
            job.marker,
        log:
            f"{job.stem}.runner.log",
        priority: job.priority
        retries: job.retries
        localrule: job.is_local
        conda:
            job.conda
        threads: job.threads
        resources:
            **job.resources,
        params:
            python=job.python,
            job=f"{job.stem}.json",
        shell:
            "exec {params.python:q} -P -m postmoore.study.execute.runner {params.job:q} 2> {log:q}"
