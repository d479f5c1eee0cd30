"""Sets up .venv, builds collocus into it, and runs a task. Needs only Python and a C++ compiler.

python dev.py demo              run `collocus demo`
python dev.py test              run the Python and C++ tests
python dev.py test --thorough   the same from an sdist, under sanitizers, with the embedding checks
python dev.py lint              run ruff, mypy, clang-format and clang-tidy
"""

import os
import shlex
import subprocess
import sys
import sysconfig
import tomllib
import venv
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / "python"
CORES = os.cpu_count() or 1
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def run(*command: str | Path) -> None:
    words = [str(word) for word in command]
    print("+", shlex.join(words)[:200], flush=True)
    settings = {
        "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}",
        "CMAKE_BUILD_PARALLEL_LEVEL": str(CORES),
    }
    if status := subprocess.call(words, cwd=ROOT, env=os.environ | settings):
        sys.exit(status)


def together(tasks: Iterable[Callable[[], None]]) -> None:
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(lambda task: task(), tasks))


def pip(*arguments: str | Path) -> None:
    run(PYTHON, "-m", "pip", "install", "--quiet", *arguments)


def prepare_tools() -> None:
    if not (BIN / "pip").exists():
        venv.create(BIN.parent, with_pip=True)
    pip("pip>=23.1", "cmake", "ninja", *PROJECT["build-system"]["requires"])


def prepare(*extras: str) -> None:
    """Installs the build tools, the dependencies and those of the extras."""
    prepare_tools()
    optional = [need for e in extras for need in PROJECT["project"]["optional-dependencies"][e]]
    pip(*PROJECT["project"]["dependencies"], *optional)


def install() -> None:
    """Builds in a kept folder, so that a second call compiles only what has changed."""
    pip("--no-build-isolation", "--config-settings=build-dir=build/python", ".")


def has_avx2() -> bool:
    processors = Path("/proc/cpuinfo")
    return processors.exists() and " avx2 " in processors.read_text()


def install_from_sdist() -> None:
    pip("build")
    run(PYTHON, "-m", "build", "--sdist", "--no-isolation", "--outdir", "build/dist")
    pip(
        "--force-reinstall",
        "--no-deps",
        "--no-cache-dir",
        # Only two small tests use the baseline module, so optimising it would waste minutes.
        *["--config-settings=cmake.define.COLLOCUS_BASELINE_OPTIONS=-O0"] * has_avx2(),
        f"build/dist/collocus-{PROJECT['project']['version']}.tar.gz",
    )


def cmake(source: str, build: str, *options: str) -> None:
    run(
        BIN / "cmake",
        "-S",
        source,
        "-B",
        f"build/{build}",
        "-G",
        "Ninja",
        "--log-level=WARNING",
        *options,
    )
    run(BIN / "cmake", "--build", f"build/{build}")


def embed_by_cmake() -> None:
    """Builds and runs a small program, from the checkout and from installed headers."""
    cmake(".", "headers", "-DCMAKE_INSTALL_MESSAGE=NEVER")
    run(BIN / "cmake", "--install", "build/headers", "--prefix", "build/prefix")
    cmake("tests/consumer", "subdirectory", f"-DCOLLOCUS_SOURCE={ROOT}")
    cmake("tests/consumer", "installed", f"-DCMAKE_PREFIX_PATH={ROOT / 'build/prefix'}")
    run("build/subdirectory/small")
    run("build/installed/small")


def demo(*arguments: str) -> None:
    prepare()
    install()
    run(BIN / "collocus", "demo", *arguments)


def test(thorough: bool) -> None:
    def package() -> None:
        prepare("test")
        pip("--upgrade", "pandas")  # cobra holds it back, but most users get the newest.
        (install_from_sdist if thorough else install)()
        if thorough:
            run(PYTHON, "tests/embedding.py")

    def headers() -> None:
        cmake(".", "cpp", "-DCOLLOCUS_TESTS=ON", f"-DCOLLOCUS_SANITIZE={thorough}")
        run(BIN / "ctest", "--test-dir", "build/cpp", "--output-on-failure")
        if thorough:
            embed_by_cmake()

    prepare_tools()
    # Side by side, so that no core is idle while one of them downloads, links or runs.
    together([package, headers])
    run(
        BIN / "pytest",
        "-q",
        f"--numprocesses={min(CORES, 4)}",
        "--dist=worksteal",
        "--durations=10",
    )


def files(pattern: str, *folders: str) -> list[Path]:
    return sorted(path for folder in folders for path in (ROOT / folder).rglob(pattern))


def lint() -> None:
    prepare("lint")
    run(BIN / "ruff", "check")
    run(BIN / "ruff", "format", "--check")
    ours = files("*.[ch]pp", "cpp/include", "cpp/bindings", "tests", "examples", "benchmarks")
    run(BIN / "clang-format", "--dry-run", "--Werror", *ours)
    folders = (
        "cpp/third_party/eigen",
        next(BIN.parent.rglob("pybind11/include")),
        sysconfig.get_path("include"),
    )
    flags = [
        "-std=c++17",
        "-DCOLLOCUS_MODULE=core",
        "-DEIGEN_DONT_PARALLELIZE",
        "-Icpp/include",
        *(f"-isystem{folder}" for folder in folders),
    ]
    # The bindings include every header, so this covers the whole core.
    tidy = [
        partial(run, BIN / "clang-tidy", "--quiet", source, "--", *flags)
        for source in files("*.cpp", "cpp/bindings")
    ]
    together([*tidy, partial(run, BIN / "mypy")])


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["demo", *rest]:
            demo(*rest)
        case ["test"] | ["test", "--thorough"]:
            test(thorough=len(sys.argv) > 2)
        case ["lint"]:
            lint()
        case _:
            sys.exit(__doc__)
