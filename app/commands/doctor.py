"""`worldsim doctor`"""

import json
from typing import Annotated

from typer import Exit, Option

from worldsim.recorders.console import printable


def doctor(as_json: Annotated[bool, Option("--json", help="Print the findings as JSON.")] = False) -> None:
    """Check libraries, the accelerator, codecs and devices, and say how to fix each.

    It changes nothing. The exit status is 1 if it finds a problem.

    \b
    Example:
      worldsim doctor
    """
    from worldsim.app.doctor.checkup import checkup

    report = []
    for subject, findings in checkup():
        for finding in findings:
            report.append({"subject": subject, **finding._asdict()})
            if not as_json:
                print(f"{finding.status:9}{subject:12} {printable(finding.detail)}", flush=True)
                for line in (finding.fix or "").splitlines():
                    print(f"{'':22}{printable(line)}", flush=True)
    problems = sum(entry["status"] == "problem" for entry in report)
    verdict = f"\n{problems or 'No'} problem{'s' * (problems != 1)} found."
    print(json.dumps(report) if as_json else verdict)
    if problems:
        raise Exit(1)
