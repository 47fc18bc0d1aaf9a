rule gather:
    """Collect the latest attempt of every point, and make the decision."""
    input:
        plan=study.work("plan.json"),
        batches=study.markers,
    output:
        study.file("records.jsonl"),
    log:
        study.work("gather.log"),
    localrule: True
    conda:
        study.environment
    params:
        step=study.step("gather"),
    shell:
        "exec {params.step:q} {log:q}"


use rule gather as report with:
    input:
        records=study.file("records.jsonl"),
    output:
        report(study.file("report.html"), category=study.name),
    log:
        study.work("report.log"),
    localrule: True
    params:
        step=study.step("report"),


use rule gather as bundle with:
    input:
        report=study.file("report.html"),
    output:
        report(study.file("bundle.zip"), category=study.name),
    log:
        study.work("bundle.log"),
    localrule: True
    params:
        step=study.step("bundle"),
