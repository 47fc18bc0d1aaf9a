import sys
from pathlib import Path

import pytest

from postmoore.core.errors import RunError
from postmoore.core.facets import Host
from postmoore.core.launch import PYTHON, Resources, build_command, launch
from support import is_gone, wait_until


def test_modules_then_launcher_then_image():
    host = Host(partition="cpu", modules=["mpi"], launcher_args=["--mpi=pmi2"], image=__file__)
    command = build_command([PYTHON, "x.py"], host, Resources(nodes=2, ranks=4))
    assert command[:2] == ["bash", "-lc"]
    assert (
        " ".join(command[4:])
        == f"mpi -- srun --overlap --nodes 2 --cpus-per-task 1 -n 4 --mpi=pmi2 apptainer exec {__file__} python3 x.py"
    )


def test_arguments_and_module_names_stay_text(tmp_path):
    nasty = "a b; echo $(echo x) 'q"
    shell_function = {"BASH_FUNC_module%%": '() { echo "loaded $2"; }'}
    outcome = launch(
        ["printf", "%s", nasty],
        Host(modules=[nasty]),
        output=tmp_path / "o",
        time_limit_s=60,
        environment=shell_function,
    )
    assert outcome.problem is None
    assert (tmp_path / "o").read_text().endswith(f"loaded {nasty}\n{nasty}")


def test_the_time_limit_ends_even_a_stubborn_child_in_another_session(tmp_path):
    program = (
        "import signal, subprocess, time; signal.signal(signal.SIGTERM, signal.SIG_IGN);"
        "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, flush=True); time.sleep(600)"
    )
    outcome = launch([sys.executable, "-c", program], Host(), output=tmp_path / "o", time_limit_s=3)
    assert outcome.problem == "passed its time limit"
    wait_until(lambda: is_gone(int((tmp_path / "o").read_text())), 10)


def test_a_missing_program_is_named():
    with pytest.raises(RunError, match="'no-such-launcher' is not on the PATH"):
        launch(["true"], Host(launcher="no-such-launcher"), output=Path(), time_limit_s=1, resources=Resources(ranks=2))
