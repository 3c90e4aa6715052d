"""Installs outside the checkout: the core alone, also at its lowest versions, then each plugin alone.

Usage: make ship

Each plugin's environment sees the core's packages through a .pth file and nothing else, which spares
installing NumPy and compiling the kernels again for each. The slides plugin borrows PyTorch's gigabytes
from this Python in the same way.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distributions
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PLUGINS = sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))
SLIDES = Path(os.environ.get("KOFN_DATA", ROOT.parent / "shared" / "data")).resolve() / "slides"


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


class Environment:
    def __init__(self, folder, name):
        self.folder, self.bin = folder, folder / name / "bin"
        run(sys.executable, "-m", "venv", "--without-pip", name, cwd=folder)
        self.packages = next((folder / name).glob("lib/*/site-packages"))
        self.pip = [sys.executable, "-m", "pip", "--python", self.bin / "python"]

    def uninstall(self, name):
        run(*self.pip, "uninstall", "--yes", name, cwd=self.folder)

    def install(self, *wanted):
        run(
            *self.pip,
            "install",
            "--no-compile",
            "--constraint",
            ROOT / "constraints.txt",
            *wanted,
            cwd=self.folder,
        )

    def kofn(self, *arguments):
        return json.loads(run(self.bin / "python", "-m", "kofn", *arguments, "--json", cwd=self.folder))

    def plugin_solvers(self):
        return [solver["name"] for solver in self.kofn("plugins")["solvers"] if solver["plugin"] != "kofn"]


def project_name(source):
    return tomllib.loads((source / "pyproject.toml").read_text("utf-8"))["project"]["name"]


def wheel(folder, source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "wheels", source, cwd=folder)
    return next(folder.glob(f"wheels/{project_name(source).replace('-', '_')}-*.whl"))


def git_url(folder):
    """A repository of the files as they are now, committed or not."""
    run("git", "init", "repository", cwd=folder)
    git = ["git", "--work-tree", ROOT, "-c", "user.name=kofn", "-c", "user.email=", "-c", "commit.gpgsign=no"]
    run(*git, "add", "--all", cwd=folder / "repository")
    run(*git, "commit", "--no-verify", "--message", "Snapshot", cwd=folder / "repository")
    return f"git+{(folder / 'repository').as_uri()}"


def check_core(core):
    run(core.bin / "python", ROOT / "examples" / "tumours.py", "tumours.csv", cwd=core.folder)
    table = ["tumours.csv", "--target", "diagnosis", "-k", 3]
    assert len(core.kofn("select", *table, "--report", "panel.html")["features"]) == 3
    assert core.plugin_solvers() == []
    core.kofn("build", *table, "--pool-size", 8, "--output", "problem.json")


def check_floors(folder, source):
    """The core with the lowest version that it declares of each dependency."""
    lowest = Environment(folder, "lowest")
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    run(
        *lowest.pip,
        "install",
        "--no-compile",
        source,
        *(one.replace(">=", "==") for one in declared),
        cwd=folder,
    )
    run(lowest.bin / "kofn", "--help", cwd=folder)
    run(lowest.bin / "python", ROOT / "examples" / "tumours.py", "lowest.csv", cwd=folder)
    table = ["lowest.csv", "--target", "diagnosis", "-k", 3]
    assert (
        len(lowest.kofn("select", *table, "--save", "lowest.json", "--report", "lowest.html")["features"])
        == 3
    )
    assert lowest.kofn("predict", "lowest.json", "lowest.csv")["n_samples"] == 569
    print("The core at its lowest versions", flush=True)


def borrow_torch(environment):
    """Link it from outside the environment, where pip counts it as installed and cannot remove it."""
    links = environment.folder / "torch"
    links.mkdir(exist_ok=True)
    (environment.packages / "torch.pth").write_text(str(links), "utf-8")
    for package in distributions():
        if package.name in ("torch", "triton") or package.name.startswith(("nvidia-", "cuda-")):
            for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
                if not (links / top).exists():
                    (links / top).symlink_to(package.locate_file(top))


def check_slides(alone, source):
    borrow_torch(alone)
    alone.install(source)
    command = alone.bin / "kofn-slides"
    if not SLIDES.is_dir() and os.environ.get("CI") != "true":
        run(command, "--help", cwd=alone.folder)
        return f"installed, but not run, as the real slides are not at {SLIDES}; set KOFN_DATA"
    options = ["--model", "timm/resnet18.a1_in1k", "--assume-mpp", 0.5, "--max-tiles", 4]
    with tempfile.TemporaryDirectory() as folder:
        run(command, SLIDES, "--output", "slides.csv", *options, cwd=folder)
        header, *rows = Path(folder, "slides.csv").read_text("utf-8").splitlines()
    assert (header.count("Feature_"), len(rows)) == (512, 2)
    return "embedded two slides"


def check_solvers(alone, source):
    alone.install(source)
    solvers = alone.plugin_solvers()
    assert solvers, f"{source} adds no solver"
    for solver in solvers:
        assert len(alone.kofn("solve", "problem.json", "--solver", solver)["selected"]) == 3
    return ", ".join(solvers)


def check_plugin(core, plugin, source):
    alone = Environment(core.folder, plugin.name)
    (alone.packages / "core.pth").write_text(str(core.packages), "utf-8")
    alone.uninstall(project_name(plugin))  # Or pip would keep the wheel's copy, as its version is the URL's.
    check = check_slides if plugin.name == "slides" else check_solvers
    print(f"{plugin.name} alone: {check(alone, source)}", flush=True)


def main():
    os.environ["PATH"] += f"{os.pathsep}{Path(sys.executable).parent}"  # For the bonmin program.
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(2) as pool:
        folder = Path(name)
        core = Environment(folder, "core")
        built = wheel(folder, ROOT)
        floors = pool.submit(check_floors, folder, built)
        core.install(built)
        check_core(core)
        print("The core alone, from its wheel", flush=True)
        list(pool.map(lambda plugin: check_plugin(core, plugin, wheel(folder, plugin)), PLUGINS))
        floors.result()

        url = git_url(folder)
        core.install("--force-reinstall", "--no-deps", url)
        check_core(core)
        print("The core alone, from the git URL", flush=True)
        urls = {plugin: f"{url}#subdirectory=plugins/{plugin.name}" for plugin in PLUGINS}
        list(pool.map(lambda plugin: check_plugin(core, plugin, urls[plugin]), PLUGINS))


if __name__ == "__main__":
    main()
