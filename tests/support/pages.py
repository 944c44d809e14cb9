"""Running the bash and python blocks of the docs' pages."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.processes import environment, run_leadtime

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(bash|python|text)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The last makes a key, which closes the service to the others.
GUIDES = sorted(ROOT.glob("docs/guides/*.md"), key=lambda guide: "leadtime keys" in guide.read_text())
# curl exits with 0 on an error reply unless told otherwise.
_PRELUDE = 'set -euo pipefail\ncurl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'
_MARK = "\f"


def sources(folder):
    """The settings that the guides need, when each runs in its own folder under this one."""
    return {"LEADTIME_SOURCES": json.dumps({"warehouse": f"sqlite:///{folder}/production/warehouse.db"})}


def script(page):
    """One shell runs them all, so variables last. Each Python block runs after those just before it."""
    steps, program = [], ""
    for language, code in [*BLOCK.findall(page.read_text()), ("bash", "")]:
        if language == "python":
            program += code
            continue
        steps += [f"python - <<'PYTHON'\n{program}PYTHON\n" if program else ""]
        steps += [f"echo '{_MARK}'\n" if language == "text" else code]
        program = ""
    return _PRELUDE + "".join(steps)


def run(page, service, folder):
    """What was printed before each of the page's text blocks, and then the rest."""
    folder.mkdir(exist_ok=True)
    env = environment(service.database_url, {"LEADTIME_URL": service.url})
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    if "leadtime sample" not in script(page):
        run_leadtime(service.database_url, "sample", cwd=folder).check_returncode()
    text = re.sub(r"(localhost|127\.0\.0\.1):8000", f"127.0.0.1:{service.port}", script(page))
    done = subprocess.run(
        ["bash", "-c", text], cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert done.returncode == 0, f"{page.name}: {done.stdout[-5000:]}"
    return done.stdout.split(_MARK)
