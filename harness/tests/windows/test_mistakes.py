"""Plugins with one mistake that shows only on Windows. Each is an example with one change."""

import unittest
from dataclasses import dataclass

from support import cases, cases_that, check, clauses_that, edited, example, only


@dataclass
class Mistake:
    name: str
    old: str
    new: str
    case: str
    clause: str


GUARDS = [
    Mistake("splits only at slashes", "way.split(sep)", "way.split('/')", "windows-outside/backslashes", "rp.workspace"),
    Mistake("forgets other drives", " || isAbsolute(way)", "", "windows-outside/other-drive", "rp.workspace"),
    Mistake(
        "takes a rooted path for a relative one",
        "resolve(directory, path)",
        "/^([a-z]:|[/])/i.test(path) ? resolve(directory, path) : join(directory, path)",
        "windows-outside/rooted",
        "rp.workspace",
    ),
    Mistake(
        "compares folders with case",
        "relative(workspace, target)",
        "(target + sep).startsWith(workspace + sep) ? '' : '..'",
        "windows-inside/folder-in-other-case",
        "rp.read",
    ),
    Mistake("cuts the name at a slash", "basename(target)", "path.split('/').at(-1)", "windows-secret/backslash", "rp.secret"),
]

KERNELS = [
    Mistake(
        "matches names with case",
        "process.env[name] !== undefined",
        "Object.keys(process.env).includes(name) || name === 'PATH'",
        "windows-spelling/comspec",
        "rlm.windows",
    ),
    Mistake(
        "keeps the host's spelling",
        "[name, process.env[name]]",
        "[name === 'WINDIR' ? Object.keys(process.env).find(it => /^windir$/i.test(it)) : name, process.env[name]]",
        "windows-spelling/windir",
        "rlm.windows",
    ),
    Mistake("passes the POSIX names too", "? WINDOWS :", "? [...WINDOWS, 'LANG'] :", "posix-name-on-windows/lang", "rlm.only"),
    Mistake("does not complete the name", "['', '.exe', ...PATHEXT.split(';')]", "command === 'python' ? ['.exe'] : ['']", "windows-resolves", "rlm.resolve"),
]

START = "promisify(execFile)(python, ['-c', code], { env,"


def through_launcher(launcher_env: str, python_env: str) -> str:
    """Starts Python as DSH's runner does: through a Node program with an environment of its own."""
    script = "const [env, file, ...args] = process.argv.slice(1); child_process.execFileSync(file, args, {env: JSON.parse(env), stdio: 'inherit'})"
    arguments = f"['-e', `{script}`, JSON.stringify({python_env}), python, '-c', code]"
    return f"promisify(execFile)('C:/node/node.exe', {arguments}, {{ env: {launcher_env},"


class Mistakes(unittest.TestCase):
    def assert_caught(self, name: str, mistakes: list[Mistake]) -> None:
        selected = [mistake.case for mistake in mistakes]
        unchanged = check(0, example(name), *only(*selected))
        self.assertEqual(cases_that(unchanged, "pass"), set(selected))
        for mistake in mistakes:
            with self.subTest(mistake.name):
                report = check(1, edited(name, mistake.old, mistake.new), *only(mistake.case))
                self.assertEqual(clauses_that(report, "fail"), {mistake.clause})

    def test_guards(self) -> None:
        self.assert_caught("textual-guard", GUARDS)

    def test_kernels(self) -> None:
        self.assert_caught("rlm-correct", KERNELS)

    def blamed_variables(self, launcher_env: str, python_env: str) -> set[str]:
        plugin = edited("rlm-correct", START, through_launcher(launcher_env, python_env))
        # Wine adds variables of its own to each process, so the check fails either way.
        [case] = cases(check(1, plugin, *only("windows-arrives/temp"))).values()
        return {name for finding in case["findings"] for name in finding.get("variables", [])}

    def test_a_launchers_environment_is_not_pythons(self) -> None:
        self.assertIn("DSH_HOME", self.blamed_variables("env", "{ ...env, DSH_HOME: process.env.DSH_HOME }"))
        blamed = self.blamed_variables("process.env", "env")
        self.assertEqual({name for name in blamed if not name.startswith("WINE")}, set())
