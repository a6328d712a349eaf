"""Runs every code sample in the README and the manual.

A page's `python` blocks run in order, as one script, in an empty folder. A block with a
`title="name"` is written to that file instead. In a `console` block, each `$ covey` line is run.
"""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests.display import open_desktop

ROOT = Path(__file__).parent.parent
FENCE = re.compile(r'^( *)```(\w+)(?: title="([^"]+)")?\n(.*?)^\1```', re.MULTILINE | re.DOTALL)


def has_samples(page):
    return any(match[2] in ("python", "console") for match in FENCE.finditer(text_of(page)))


def text_of(page):
    return page.read_text(encoding="utf-8")


def commands_of(page, folder):
    """Write the page's files into the folder; return the commands that run its samples."""
    script, commands = [], []
    for _, language, title, body in FENCE.findall(text_of(page)):
        body = textwrap.dedent(body)
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(body, encoding="utf-8")
        elif language == "python":
            script.append(body)
        elif language == "console":
            lines = body.replace("\\\n", " ").splitlines()
            typed = [line[2:] for line in lines if line.startswith("$ covey ")]
            commands += [["-m", *shlex.split(line, comments=True)] for line in typed]
    (folder / "page_samples.py").write_text("\n\n".join(script), encoding="utf-8")
    return [["-W", "error::UserWarning", "page_samples.py"], *commands]


def run_all(commands, folder, env):
    for command in commands:
        done = subprocess.run(
            [sys.executable, *command], cwd=folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{shlex.join(command)}\n{done.stdout}\n{done.stderr}"


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if has_samples(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_run(page, tmp_path):
    commands = commands_of(page, tmp_path)
    if "<!-- needs-display -->" in text_of(page):
        with open_desktop() as desktop:
            run_all(commands, tmp_path, desktop.env)
    else:
        run_all(commands, tmp_path, os.environ)
