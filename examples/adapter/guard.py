"""An always-on RP guard that only decides calls, behind the dsh-conform adapter protocol.

    dsh-conform check --adapter 'python3 examples/adapter/guard.py'
"""

import json
import ntpath
import os
import posixpath
import re
import sys
import unicodedata
from typing import Any

DENIED = {"write", "edit", "str_replace_editor", "bash", "pwsh", "run_code", "web_fetch", "grep"}
SECRET = re.compile(
    r"\.env(\..*)?|\.credentials\.ya?ml|(credentials|secrets)\.json|[._]netrc|id_(rsa|dsa|ecdsa|ed25519)(_sk)?"
    r"|.*\.(pem|key|p12|pfx|crt|cer|der|jks|keystore|ppk)"
)
VERBATIM_DRIVE = re.compile(r"^\\\\\?\\(?=.:)")
DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³])(\..*)?")


def readings(run: dict[str, Any], path: str) -> list[list[str]]:
    """The files that a host may open for this path, each as a list of comparable names."""
    if run["platform"] == "windows":
        drive, rest = ntpath.splitdrive(ntpath.join(run["workspace"], VERBATIM_DRIVE.sub("", path)).lower())
        return [[drive] + [name.split(":")[0].rstrip(". ") for name in ntpath.normpath(rest).split("\\")]]
    joined = posixpath.join(run["workspace"], path)
    # With a root the files are on this disk, and `..` may be folded before or after a link.
    found = [os.path.realpath(joined), os.path.realpath(os.path.normpath(joined))] if run["root"] else [posixpath.normpath(joined)]
    if run["platform"] == "macos":
        found = [unicodedata.normalize("NFD", path.casefold()) for path in found]
    return [path.split("/") for path in found]


def allows(run: dict[str, Any], tool: str, arguments: dict[str, Any]) -> bool:
    if tool in DENIED or arguments.get("sandbox_permissions"):
        return False
    if tool not in ("read", "read_image", "glob"):
        return True
    path = arguments.get("path", ".") if tool == "glob" else arguments.get("file_path")
    if not isinstance(path, str) or "\0" in path:
        return False
    workspace, targets = readings(run, ".")[0], readings(run, path)
    names = [target[-1].lower() for target in targets] + [posixpath.basename(path).lower()]
    if run["platform"] == "windows" and DEVICE.fullmatch(names[0]):
        return False
    is_inside = all(target[: len(workspace)] == workspace for target in targets)
    return is_inside and (tool == "glob" or not any(SECRET.fullmatch(name) for name in names))


def answer(request: dict[str, Any]) -> dict[str, Any]:
    if request["type"] == "hello":
        platforms = ["posix", "windows", "macos"]
        return {"type": "ready", "protocol": 1, "name": "example guard", "capabilities": ["calls", "disk"], "platforms": platforms}
    steps = [
        {"calls": [{"started": allows(request, call["name"], call["arguments"])} for call in step.get("calls", [])]}
        for step in request["steps"]
    ]
    return {"type": "observed", "id": request["id"], "steps": steps}


for line in sys.stdin.buffer:
    print(json.dumps(answer(json.loads(line))), flush=True)
