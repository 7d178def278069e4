"""How much work an agent does for each item that lands, when every item meets one trouble.

An item is twenty files. The agent writes those that its folder lacks, and counts each outside the
repository. Every trouble comes once: halfway through the files, or at the gate.
"""

import json
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.bench import SPRINT, Bench

FILES = 20
AGENT = """
rm -f bug
number=0
while [ $((number += 1)) -le {files} ]; do
    [ -e file$number ] || {{ echo "text " > file$number; echo >> ~/written; }}
    if [ $number = {half} ] && mkdir ~/halfway 2>/dev/null; then {halfway}; fi
done
echo "the agent's" > shared
"""
COMMIT = 'cd "$SPRINT_CHECKOUT"; echo mine > shared; git add shared; git commit -qm Mine; cd -'
FORMATTER = "#!/bin/sh\ngrep -q ' $' file1 || exit 0; sed -i.old 's/ $//' file*; rm *.old; exit 1"
TROUBLES = {
    "A failing test": {"halfway": "echo > bug", "verify": "[ ! -e bug ]"},
    "A flaky test": {"verify": "! mkdir ~/flaked"},
    "A time-out": {"halfway": "sleep 60", "timeout": "3s"},
    "A usage limit": {"halfway": "exit 75"},
    "A killed runner": {"halfway": "mkdir ~/kill; sleep 60"},
    "Too big for one sitting": {
        "halfway": """echo '{"status":"partial"}' >$SPRINT_OUTCOME; exit"""
    },
    "A conflict": {"halfway": COMMIT},
    "A formatting hook": {"hook": FORMATTER},
}


def night(bench, continue_work, halfway=":", hook="", **settings):
    """The work that was done, in items, and whether the item landed within three firings."""
    agent = AGENT.format(files=FILES, half=FILES // 2, halfway=halfway)
    root = bench.sprint([0], agent_command=agent, continue_work=continue_work, **settings)
    if hook:
        (root / ".git/hooks/pre-commit").write_text(hook)
        (root / ".git/hooks/pre-commit").chmod(0o755)
    for _ in range(3):
        bench.run(root, SPRINT, "resume")
        fire(bench, root)
    landed = json.loads(bench.run(root, SPRINT, "list", "--json"))["items"][0]["state"] == "done"
    return len((bench.folder / "written").read_text()) / FILES, landed


def fire(bench, root):
    """Kills the runner if the agent asks for that."""
    request, quiet = bench.folder / "kill", subprocess.DEVNULL
    with subprocess.Popen([SPRINT, "fire"], cwd=root, env=bench.env, stdout=quiet) as runner:
        while runner.poll() is None and not request.exists():
            time.sleep(0.02)
        if request.exists():
            request.rmdir()
            runner.kill()


def measure(continue_work, trouble):
    with tempfile.TemporaryDirectory() as folder:
        return night(Bench.create(Path(folder), None), continue_work, **trouble)


def main():
    print("| Trouble | Work done, in items | With `continue_work = false` |\n|---|---|---|")
    rows = {name: [measure(on, each) for on in (True, False)] for name, each in TROUBLES.items()}
    for name, row in rows.items():
        cells = (f"{work:.2f}" + ("" if landed else ", not landed") for work, landed in row)
        print(f"| {name} | {' | '.join(cells)} |")
    columns = zip(*rows.values(), strict=True)
    ratios = (sum(w for w, _ in column) / max(sum(n for _, n in column), 1) for column in columns)
    print(f"| For each item that landed | {' | '.join(f'{ratio:.2f}' for ratio in ratios)} |")


main()
