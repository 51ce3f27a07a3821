import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)).splitlines()


def commands(page, *, on_demo=False):
    lines = [line.removeprefix("tajo ").partition(" #")[0] for line in blocks(page, "sh")]
    return [line for line in lines if ("demo" in line) == on_demo]
