#!/usr/bin/env python3
"""Runs meterwatch from this folder, after installing what it needs into .venv.

python3 run.py demo          the service, on a simulated school
python3 run.py test [ARGS]   the tests; ARGS go to pytest
python3 run.py setup         only install, with the tools for development
python3 run.py ARGS          any other meterwatch command; see `python3 run.py --help`
"""

# Only the standard library, and only syntax that an older Python can read: it has to get as far as saying so.

import hashlib
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
SUPPORTED = ("3.13", "3.12", "3.11")
PIP_ZIPAPP = "https://bootstrap.pypa.io/pip/pip.pyz"


def main(arguments):
    if not arguments:
        sys.exit(__doc__)
    require_supported_python()
    command = arguments[0]
    install(development=command in ("test", "setup"))
    os.environ["PATH"] = str(PYTHON.parent) + os.pathsep + os.environ.get("PATH", os.defpath)
    # The installation compiles nothing, to be quick. Unless first imports do, every start takes three times as long.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Exec, so that signals reach the program itself and its exit status is ours.
    if command == "test":
        os.chdir(ROOT)
        processes = min((os.cpu_count() or 1) + 2, 10)  # more than the cores, as the tests of outages mostly wait
        os.execv(PYTHON, [str(PYTHON), "-m", "pytest", f"--numprocesses={processes}", *arguments[1:]])
    elif command != "setup":
        os.execv(PYTHON, [str(PYTHON), str(PYTHON.with_name("meterwatch")), *arguments])


def require_supported_python():
    """Carry on, or start again with a supported Python from the PATH."""
    if os.name != "posix":
        sys.exit("run.py: meterwatch runs on Linux and macOS. On Windows, use WSL or Docker; see docs/install.md.")
    running = ".".join(map(str, sys.version_info[:2]))
    if running in SUPPORTED:
        return
    for version in SUPPORTED:
        python = shutil.which("python" + version)
        if python and succeeds(python, "--version"):
            os.execv(python, [python, *sys.argv])
    sys.exit(f"run.py: meterwatch needs Python {SUPPORTED[-1]} to {SUPPORTED[0]}, and this is {running}.")


def install(development):
    """Does nothing when the last installation was of the same files, in the same place."""
    import tomllib

    project, constraints = ROOT / "pyproject.toml", ROOT / "constraints.txt"
    fingerprint = hashlib.sha256(bytes(ROOT) + project.read_bytes() + constraints.read_bytes()).hexdigest()
    record = VENV / "installed.txt"
    wanted = {fingerprint, "development"} if development else {fingerprint}
    if PYTHON.exists() and record.exists() and wanted <= set(record.read_text().split()):
        return

    print(f"Installing meterwatch into {VENV}. This happens once, and takes about a minute.", file=sys.stderr)
    if not PYTHON.exists():
        run(sys.executable, "-m", "venv", "--clear", "--without-pip", VENV)
    tools = tomllib.loads(project.read_text("utf-8"))["dependency-groups"]["dev"] if development else []
    options = ["--quiet", "--no-user", "--no-compile", "--prefer-binary", "--disable-pip-version-check"]
    run(*find_pip(), "install", *options, "--constraint", constraints.name, "--editable", ".[all]", *tools)
    record.write_text("\n".join(wanted))


def find_pip():
    """A pip that installs into .venv, which a system's ban on installing packages does not cover."""
    own = [PYTHON, "-m", "pip"]
    if succeeds(*own, "--version") or succeeds(PYTHON, "-m", "ensurepip"):
        return own
    # Debian and Ubuntu ship ensurepip, and pip, as packages of their own.
    borrowed = [sys.executable, "-m", "pip", "--python", PYTHON]
    if succeeds(*borrowed, "--version"):
        return borrowed
    zipapp = VENV / "pip.pyz"
    try:
        with urllib.request.urlopen(PIP_ZIPAPP, timeout=60) as reply:
            zipapp.write_bytes(reply.read())
    except OSError as error:
        sys.exit(
            f"run.py: this Python has no pip, and {PIP_ZIPAPP} could not be fetched ({error}). "
            "Install pip (on Debian or Ubuntu: apt install python3-venv) and try again."
        )
    return [PYTHON, zipapp]


def succeeds(*command):
    return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0


def run(*command):
    # To stderr, since the output of the meterwatch command that follows may be going into a file.
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode != 0:
        sys.exit("run.py: the installation failed, for the reason above. Run the same command to try again.")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
