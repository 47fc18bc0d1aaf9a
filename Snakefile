# Runs a study: snakemake --cores all | --profile cluster [--config study=FILE results=DIR]

from snakemake.utils import min_version

from postmoore.study.execute.workflow import StudyRun

min_version("9.27")

study = StudyRun(config, workflow)


workdir: study.saved.work_folder


include: "workflows/jobs.smk"


# With no output of its own this rule always runs, and so do the handlers below.
rule all:
    default_target: True
    input:
        [job.marker for job in study.saved.rules],


onstart:
    study.start()


onsuccess:
    study.end(jobs_failed=False)


onerror:
    study.end(jobs_failed=True)
