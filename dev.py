"""Sets up .venv, builds collocus into it, and runs a task. Needs only Python and a C++ compiler.

python dev.py demo    run `collocus demo`
python dev.py test    run the Python and C++ tests
python dev.py lint    run ruff, mypy, clang-format and clang-tidy
"""

import os
import shlex
import subprocess
import sys
import sysconfig
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin")
PYTHON = BIN / "python"
CORES = os.cpu_count() or 1


def run(*command: str | Path) -> None:
    words = [str(word) for word in command]
    print("+", shlex.join(words)[:200], flush=True)
    path = f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}"
    if status := subprocess.call(words, cwd=ROOT, env=os.environ | {"PATH": path}):
        sys.exit(status)


def install(extras: str = "") -> None:
    """Builds in a kept folder, so that a second call compiles only what has changed."""
    if not (BIN / "pip").exists():
        venv.create(BIN.parent, with_pip=True)
    pip: list[str | Path] = [PYTHON, "-m", "pip", "install", "--quiet"]
    run(*pip, "pip>=23.1", "scikit-build-core>=0.11", "pybind11>=3.0", "cmake", "ninja")
    run(*pip, "--no-build-isolation", "--config-settings=build-dir=build/python", f".{extras}")


def files(pattern: str, *folders: str) -> list[Path]:
    return sorted(path for folder in folders for path in (ROOT / folder).rglob(pattern))


def demo(*arguments: str) -> None:
    install()
    run(BIN / "collocus", "demo", *arguments)


def test(*cmake_options: str) -> None:
    install("[test]")
    run(BIN / "cmake", "-B", "build/cpp", "-G", "Ninja", "-DCOLLOCUS_TESTS=ON", *cmake_options)
    run(BIN / "cmake", "--build", "build/cpp", "--parallel", str(CORES))
    run(BIN / "ctest", "--test-dir", "build/cpp", "--output-on-failure")
    run(BIN / "pytest", "-q")


def lint() -> None:
    install("[lint]")
    run(BIN / "ruff", "check")
    run(BIN / "ruff", "format", "--check")
    run(BIN / "mypy")
    ours = files("*.[ch]pp", "cpp/include", "cpp/bindings", "tests", "examples", "benchmarks")
    run(BIN / "clang-format", "--dry-run", "--Werror", *ours)
    pybind11 = next(BIN.parent.rglob("pybind11/include"))
    flags = ["-std=c++17", "-DCOLLOCUS_MODULE=core", "-DEIGEN_DONT_PARALLELIZE", "-Icpp/include"]
    flags += [
        f"-isystem{f}" for f in ("cpp/third_party/eigen", pybind11, sysconfig.get_path("include"))
    ]
    # The bindings include every header, so this covers the whole core.
    with ThreadPoolExecutor(CORES) as pool:
        list(
            pool.map(
                lambda source: run(BIN / "clang-tidy", "--quiet", source, "--", *flags),
                files("*.cpp", "cpp/bindings"),
            )
        )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["demo", *rest]:
            demo(*rest)
        case ["test", *rest]:
            test(*rest)
        case ["lint"]:
            lint()
        case _:
            sys.exit(__doc__)
