"""Packs what packaging/build has made into target/dist.

Usage: python3 packaging/pack.py NAME...
A name is a key of platforms.json, or `launcher` for the npm package that users name.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "target/dist"
PLATFORMS = json.loads((ROOT / "packaging/platforms.json").read_text())
LAUNCHER = json.loads((ROOT / "packaging/npm/package.json").read_text())
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
ADDONS = {"linux": "libdsh_guard_plugin.so", "darwin": "libdsh_guard_plugin.dylib", "win32": "dsh_guard_plugin.dll"}

Manifest = dict[str, Any]


def built(platform: str) -> Path:
    return ROOT / "target" / PLATFORMS[platform]["target"] / "release"


def program(platform: str) -> Path:
    return built(platform) / ("dsh-conform.exe" if platform.startswith("win32") else "dsh-conform")


def only_on(platform: str) -> Manifest:
    """The fields by which npm picks a package for a machine."""
    system, processor = platform.split("-")
    fields = {"os": [system], "cpu": [processor]}
    return fields | {"libc": ["glibc"]} if system == "linux" else fields


def npm_pack(manifest: Manifest, files: dict[str, Path], archive: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "package.json").write_text(json.dumps(manifest, indent=2))
        for packed_name, source in (files | {"LICENSE": ROOT / "LICENSE"}).items():
            shutil.copy(source, folder / packed_name)
        subprocess.run(["npm", "pack", "--silent"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        [packed] = folder.glob("*.tgz")
        shutil.move(packed, DIST / archive)


def pack_launcher() -> None:
    programs = {f"dsh-conform-{platform}": VERSION for platform in PLATFORMS}
    manifest = LAUNCHER | {"version": VERSION, "optionalDependencies": programs}
    files = {"launcher.js": ROOT / "packaging/npm/launcher.js", "README.md": ROOT / "README.md"}
    npm_pack(manifest, files, f"dsh-conform-{VERSION}.tgz")


def pack_program(platform: str) -> None:
    manifest = {
        "name": f"dsh-conform-{platform}",
        "version": VERSION,
        "description": f"The dsh-conform program for {platform}",
        "license": LAUNCHER["license"],
        # Yarn would otherwise leave the program in an archive.
        "preferUnplugged": True,
    }
    files = {program(platform).name: program(platform)}
    npm_pack(manifest | only_on(platform), files, f"dsh-conform-{platform}-{VERSION}.tgz")


def pack_reference_plugin(platform: str) -> None:
    source = ROOT / "guard/plugin"
    manifest = json.loads((source / "package.json").read_text())
    # They build the addon, which is built already.
    del manifest["scripts"]
    files = {name: source / name for name in manifest["files"]}
    files["guard.node"] = built(platform) / ADDONS[platform.split("-")[0]]
    npm_pack(manifest | only_on(platform), files, f"dsh-guard-{platform}-{manifest['version']}.tgz")


def write_headers(path: Path, headers: dict[str, str]) -> None:
    path.write_text("".join(f"{name}: {value}\n" for name, value in headers.items()))


def pack_wheel(platform: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        scripts = Path(name, f"dsh_conform-{VERSION}.data/scripts")
        scripts.mkdir(parents=True)
        shutil.copy(program(platform), scripts)

        info = Path(name, f"dsh_conform-{VERSION}.dist-info")
        (info / "licenses").mkdir(parents=True)
        shutil.copy(ROOT / "LICENSE", info / "licenses")
        metadata = {
            "Metadata-Version": "2.4",
            "Name": LAUNCHER["name"],
            "Version": VERSION,
            "Summary": LAUNCHER["description"],
            "License-Expression": LAUNCHER["license"],
            "License-File": "LICENSE",
        }
        write_headers(info / "METADATA", metadata)
        tag = f"py3-none-{PLATFORMS[platform]['wheel']}"
        write_headers(info / "WHEEL", {"Wheel-Version": "1.0", "Root-Is-Purelib": "false", "Tag": tag})
        subprocess.run([sys.executable, "-m", "wheel", "pack", name, "--dest-dir", DIST], check=True)


def main(names: list[str]) -> None:
    if not names or not set(names) <= {"launcher", *PLATFORMS}:
        sys.exit(__doc__)
    DIST.mkdir(parents=True, exist_ok=True)
    for name in names:
        if name == "launcher":
            pack_launcher()
        else:
            pack_program(name)
            pack_wheel(name)
            pack_reference_plugin(name)


if __name__ == "__main__":
    main(sys.argv[1:])
