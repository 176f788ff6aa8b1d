"""Adds up Meson's JSON test logs, and names each test that failed or was skipped."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any


def judge(test: dict[str, Any], run: str, strict: bool) -> str:
    """Returns "passed", "failed" or "skipped", and explains the last two."""
    if test["result"] in ("OK", "EXPECTEDFAIL"):
        return "passed"
    if test["result"] != "SKIP":
        print(f"{test['result']} ({run}): {test['name']}")
        return "failed"
    said = f"{test.get('stdout') or ''}\n{test.get('stderr') or ''}".strip()
    reason = said.splitlines()[-1] if said else "it gives no reason"
    # Neither the third-party captures in ../shared nor a second user can be installed.
    excuses = "there is no ../shared/captures", "only root can be two users"
    allowed = not strict or any(excuse in reason for excuse in excuses)
    print(f"{'SKIP' if allowed else 'FAIL, for skipping'} ({run}): {test['name']}: {reason}")
    return "skipped" if allowed else "failed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strict", action="store_true", help="count a skip as a failure")
    parser.add_argument("logs", nargs="*", type=Path)
    args = parser.parse_args()

    counts: Counter[str] = Counter()
    for log in args.logs:
        lines = log.read_bytes().splitlines() if log.exists() else []
        if not lines:
            print(f"FAIL ({log.stem}): no test ran")
            counts["failed"] += 1
        counts.update(judge(json.loads(line), log.stem, args.strict) for line in lines)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
