"""Record the cases that a release's folder lacks: `python -m tests.stored.record_cases tests/stored/0.1.0`.

Run it with that release's `leadtime_models` on the path. It never rewrites a recording.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import leadtime_models
from tests.stored import series_cases, table_cases
from tests.stored.recording import Recording, reply_of

CASES = {f"series-{name}": case for name, case in series_cases.CASES.items()}
CASES |= {f"table-{name}": case for name, case in table_cases.CASES.items()}


def record(case):
    table, calls = case.build()
    with ExitStack() as patches:
        for name, value in getattr(case, "presets", {}).items():
            patches.enter_context(patch(f"leadtime_models.presets.{name}", value))
        checkpoint = leadtime_models.dumps(leadtime_models.train(table, case.full_spec, threads=1).model)
    model = leadtime_models.loads(checkpoint)
    return Recording(checkpoint, calls, {name: reply_of(model, *call) for name, call in calls.items()})


def record_cases(release):
    (release / "cases").mkdir(parents=True, exist_ok=True)
    for name, case in CASES.items():
        path = release / "cases" / f"{name}.zip"
        if not path.exists():
            record(case).write(path)
            print(f"{name}: {path.stat().st_size // 1000} kB", flush=True)


if __name__ == "__main__":
    record_cases(Path(sys.argv[1]))
