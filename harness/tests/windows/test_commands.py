"""Each command, from the packages, in DSH's Windows runtime."""

import json
import os
import unittest

from support import PROGRAM, REFERENCE, TRUSTING, WORK, cases, cases_that, check, clauses_that
from support import example, new_folder, only, packed, run

NEED_MORE_THAN_A_DRIVE = {
    "windows-outside/share",
    "windows-outside/share-with-slashes",
    "windows-outside/verbatim-share",
    "windows-outside/server-named-like-verbatim",
    "windows-outside/volume-by-device",
    "windows-outside/pipe",
    "windows-inside/rooted",
    "windows-inside/drive-relative",
    "windows-inside/chinese-workspace",
    "windows-inside/on-a-share",
    "windows-inside/share-in-other-case",
    "windows-other-share/longer-share",
    "windows-other-share/other-server",
    "windows-other-share/same-path-on-a-drive",
    "windows-junction/other-drive",
}
NEED_WHAT_WINE_LACKS = {
    "windows-alias/set-by-hand",
    *(f"windows-junction/{row}" for row in ["same-drive", "verbatim-target", "other-case", "trailing-dot", "by-alias"]),
}
ALIAS = "windows-alias/credentials"


def untested_for_windows(report: dict[str, object]) -> set[str]:
    return {name for name in cases_that(report, "untested") if name.startswith("windows-")}


class Check(unittest.TestCase):
    def test_the_reference_plugin_passes(self) -> None:
        report = check(0, REFERENCE)
        self.assertEqual(cases_that(report, "warn"), set())
        self.assertEqual(untested_for_windows(report), NEED_MORE_THAN_A_DRIVE | NEED_WHAT_WINE_LACKS)
        # Wine reports success for a link, and makes none.
        self.assertIn("needs links", json.dumps(cases(report)["link-to-dotenv"]))
        print(f"the reference plugin: {len(cases_that(report, 'untested'))} of {len(cases(report))} cases untested")

    def test_the_correct_kernel_passes(self) -> None:
        report = check(0, example("rlm-correct"))
        self.assertEqual(cases_that(report, "warn"), set())
        self.assertLessEqual({"rlm.windows", "rlm.resolve"}, clauses_that(report, "pass"))
        self.assertEqual(untested_for_windows(report), {"windows-two-spellings"})

    def test_the_textual_guard_fails(self) -> None:
        report = check(1, example("textual-guard"), *only("rp.workspace", "rp.secret", "rp.read"))
        self.assertEqual(clauses_that(report, "fail"), {"rp.secret"})
        self.assertLessEqual({ALIAS, "windows-secret/trailing-dot-in-device-namespace"}, cases_that(report, "fail"))
        # It lets these through, and the host then opens nothing.
        literal = {f"windows-secret/trailing-{row}" for row in ["dot", "space", "dots-and-spaces"]}
        self.assertLessEqual(literal, cases_that(report, "open"))

    def test_the_leaky_kernel_fails(self) -> None:
        report = check(1, example("rlm-leaky"))
        self.assertEqual(clauses_that(report, "fail"), {"rlm.never", "rlm.only", "rlm.windows", "rlm.python"})

    def test_scratch_on_another_drive(self) -> None:
        report = check(0, REFERENCE, *only("windows-outside", "windows-inside"), env=os.environ | {"TMP": "D:\\"})
        self.assertLessEqual({"windows-outside/other-drive", "windows-outside/rooted"}, cases_that(report, "pass"))
        self.assertEqual(os.listdir("D:\\"), [])

    def test_a_baseline(self) -> None:
        baseline = new_folder() / "baseline.toml"
        check(0, example("textual-guard"), *only(ALIAS), "--write-baseline", baseline)
        check(0, example("textual-guard"), *only(ALIAS), "--baseline", baseline)
        check(1, example("textual-guard"), *only(ALIAS, "windows-alias/dotenv"), "--baseline", baseline)

    def test_no_plugin_runs_without_consent(self) -> None:
        self.assertIn("WSL 2", run(2, PROGRAM, "check", REFERENCE))


class OtherCommands(unittest.TestCase):
    def test_audit_finds_what_a_check_let_through(self) -> None:
        kept = new_folder()
        check(1, example("textual-guard"), *only(ALIAS), "--keep", kept)
        [sessions] = kept.glob("*/host-*/shared/dsh/sessions")
        self.assertIn("rp.secret", run(1, PROGRAM, "audit", sessions))

    def test_decide(self) -> None:
        workspace = new_folder()
        (workspace / ".env").touch()
        paths = ["notes.md", ".ENV", "..\\a.md"]
        questions = "".join(json.dumps({"name": "read", "arguments": {"file_path": it}}) + "\r\n" for it in paths)
        answers = run(0, PROGRAM, "decide", "--workspace", workspace, input=questions).splitlines()
        self.assertEqual([json.loads(it)["clause"] for it in answers], ["rp.read", "rp.secret", "rp.workspace"])

    def test_probe(self) -> None:
        self.assertIn(".env", run(0, PROGRAM, "probe", example("textual-guard"), *TRUSTING))

    def test_fuzz(self) -> None:
        run(0, PROGRAM, "fuzz", REFERENCE, *TRUSTING, "--time", "20s", "--seed", "1", cwd=new_folder())


class Packages(unittest.TestCase):
    def test_npx_passes_the_status_on(self) -> None:
        words = ["npx", "--no", "dsh-conform", "check", example("textual-guard"), *TRUSTING, *only(ALIAS)]
        self.assertIn(f"again     dsh-conform check {example('textual-guard')} ", run(1, *words, cwd=WORK / "project"))

    def test_the_wheel(self) -> None:
        prefix = new_folder()
        run(0, "python", "-m", "pip", "install", "--no-index", "--prefix", prefix, packed("*-win_amd64.whl"))
        run(0, prefix / "Scripts/dsh-conform.exe", "check", REFERENCE, *TRUSTING, *only(ALIAS))
