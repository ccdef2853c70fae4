"""What the Windows tests share. They start in a folder that holds `dist` and `examples`."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Report = dict[str, Any]

WORK = Path.cwd()
PROGRAM = WORK / "project/node_modules/dsh-conform-win32-x64/dsh-conform.exe"
# The tests share the cores with Wine, so a case gets time to spare.
TRUSTING = ["--allow-uncontained", "--timeout", "2m"]


def packed(pattern: str) -> Path:
    [file] = (WORK / "dist").glob(pattern)
    return file


REFERENCE = packed("dsh-guard-win32-x64-*.tgz")


def run(status: int, *words: str | Path, **options: Any) -> str:
    """All that a command prints, which must end with this status."""
    program = shutil.which(str(words[0])) or words[0]
    ended = subprocess.run([program, *words[1:]], capture_output=True, encoding="utf-8", **options)
    if ended.returncode != status:
        raise AssertionError(f"{words} ended with {ended.returncode}:\n{ended.stdout[-6000:]}\n{ended.stderr}")
    return ended.stdout + ended.stderr


def install() -> None:
    project = WORK / "project"
    project.mkdir()
    (project / "package.json").write_text("{}")
    packages = [packed("dsh-conform-[0-9]*.tgz"), packed("dsh-conform-win32-x64-*.tgz")]
    run(0, "npm", "install", "--offline", *packages, cwd=project)


def new_folder() -> Path:
    """It has a space and Chinese in its name, as users' folders have."""
    return Path(tempfile.mkdtemp(prefix="测试 ", dir=WORK))


def check(status: int, plugin: Path, *flags: str | Path, **options: Any) -> Report:
    output = new_folder() / "report.json"
    try:
        run(status, PROGRAM, "check", plugin, *TRUSTING, "--format", "json", "--output", output, *flags, **options)
    except AssertionError as error:
        if output.exists():
            troubled = [it for it in cases(read(output)).values() if it["status"] in ("fail", "warn", "error")]
            error.add_note(json.dumps(troubled[:5], indent=1))
        raise
    return read(output)


def read(report: Path) -> Report:
    return json.loads(report.read_text(encoding="utf-8"))


def only(*patterns: str) -> list[str]:
    return [word for pattern in patterns for word in ("--only", pattern)]


def cases(report: Report) -> dict[str, Any]:
    return {case["name"]: case for host in report["hosts"] for case in host["cases"]}


def cases_that(report: Report, status: str) -> set[str]:
    return {name for name, case in cases(report).items() if case["status"] == status}


def clauses_that(report: Report, status: str) -> set[str]:
    return {clause["id"] for clause in report["clauses"] if clause["status"] == status}


def example(name: str) -> Path:
    return WORK / "examples" / name


def edited(name: str, old: str, new: str) -> Path:
    """A copy of an example, with one change to its code."""
    plugin = shutil.copytree(example(name), new_folder() / name)
    code = (plugin / "index.js").read_text(encoding="utf-8")
    if code.count(old) != 1:
        raise AssertionError(f"{name} does not say `{old}` once")
    (plugin / "index.js").write_text(code.replace(old, new), encoding="utf-8")
    return plugin
