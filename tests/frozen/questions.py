"""The commands whose JSON freeze.py keeps. A release's fixture has its own copy, so these may change."""

import json
import shlex

# Which other kinds of line come depends on timing, or on the host.
STEP_LINES = ["step-started", "step-ended", "result"]
GOLDEN_FILES = ("initrd.img", "packages.iso", "root.img", "vmlinuz")
PRICE = {
    "litellm_provider": "openai",
    "mode": "chat",
    "input_cost_per_token": 1e-6,
    "output_cost_per_token": 5e-6,
    "max_output_tokens": 8192,
}


def ask(text, status=0, **more):
    """A status of None is the host's. `more` is what `Thawed.answer` and `breaks_of_row` read."""
    return {"args": shlex.split(text), "status": status, **more}


def about_the_past(runs, signer):
    """Their answers are to stay as they are."""
    campaign, mission, interrupted = runs["campaign"], runs["mission"], runs["interrupted"]
    asked = [
        "status --all",
        *(f"{command} {run}" for run in runs.values() for command in ("report", "verify", "logs")),
        f"verify ../handover --signer {signer}",
        f"report {campaign} --arena",
        f"show {campaign} in-steps",
        f"logs {interrupted} first-wrong",
        f"swarm --resume {mission}",
        "leaderboard",
        "prices list lab/*",
        "box list",
        "box tasks",
        "box logs 1",
        "box budget",
        "box allow",
        "box checkpoint list",
        "box checkpoint diff 1 solved",
        "box snapshot list",
        "memory status",
    ]
    return [ask(text) for text in asked]


def that_act(runs):
    """Their answers are to keep their keys and types. Each finds what those before it left."""
    return [*about_runs(runs), *about_inputs(), *about_the_box(), *about_the_host()]


def about_runs(runs):
    campaign, mission = runs["campaign"], runs["mission"]
    one_verdict_changes_and_one_grader_breaks = {
        "paid/first/hidden/cases.jsonl": '{"args": [1], "returns": 3}\n',
        "paid/first/hidden/solution/solution.py": "def double(n):\n    return 3\n",
        "paid/last/hidden/cases.jsonl": '{"args": [1], "returns": 3}\n',
    }
    return [
        ask("run ../campaign.toml --dry-run"),
        ask("swarm ../mission.toml --prompt goal --dry-run"),
        ask("workflow goal --dry-run"),
        ask("run ../kinds --tasks called --agent reference --agent idle"),
        ask("arena ../kinds --tasks called --agent reference --agent idle"),
        ask(f"report {campaign} --handover ../handed"),
        ask("verify ../handover", 1, files={"handover/added.txt": ""}),
        ask(f"watch {campaign}"),
        ask(f"resume {campaign}"),
        ask(f"events {mission} --once", lines_by="type", kinds=["run", "trial", "event", "ready"]),
        ask(f"swarm --watch {mission} --jsonl", lines_by="kind", kinds=["trial-started", *STEP_LINES]),
        ask("run ../paid --tasks first --tasks last --agent ../agent@lab/small"),
        ask("regrade", 1, files=one_verdict_changes_and_one_grader_breaks),
        ask("suite check ../paid --tasks last --attempts 1", 1),
        ask("backup ../backup"),
        ask("prune --keep-last 1 --dry-run"),
        ask("report no-such-run", 2),
    ]


def about_inputs():
    history = [
        {"answer.sh": "echo 1\n", "tests/test_answer.sh": 'test "$(sh answer.sh)" = 1\n'},
        {"answer.sh": "echo 2\n", "tests/test_answer.sh": 'test "$(sh answer.sh)" = 2\n'},
    ]
    return [
        ask("suite new ../new"),
        ask("suite from-git ../history --test 'sh tests/test_answer.sh' --out ../mined --attempts 1", commits=history),
        ask("agent list"),
        ask("agent check ../agent", 1),
        ask("prices import ../litellm.json", files={"litellm.json": json.dumps({"newest": PRICE})}),
        ask("image build ../root.tar.gz --name tool"),
        ask("image build --golden ../golden", files={f"golden/{name}": name for name in GOLDEN_FILES}),
        ask("image pin"),
        ask("image list"),
        ask("image remove tool --yes"),
        ask("image prune --yes"),
        ask("memory search double"),
        ask("memory index", files={"project/.env": "A=1\n"}),
        ask("memory forget --yes"),
    ]


def about_the_box():
    here = {f"project/{name}": "here\n" for name in ("solution.py", "new.txt")}
    return [
        ask("box allow packages.invalid"),
        ask("box start"),
        ask("box exec -- sh -c 'echo there > solution.py'"),
        ask("box sync", files=here),
        ask("box review"),
        ask("box checkpoint take"),
        ask("box pull --yes", 1),
        ask("box pull --undo"),
        ask("box discard --yes"),
        ask("box checkpoint rollback solved --yes"),
        ask("box checkpoint prune --keep 2 --yes"),
        ask("box exec --detach -- sleep 3600"),
        ask("box ps"),
        ask("box kill job --signal KILL"),
        ask("box run goal"),
        ask("workflow goal --jsonl", lines_by="kind", kinds=STEP_LINES),
        ask("box stop"),
        ask("box snapshot take again"),
        ask("box snapshot rollback again --yes"),
        ask("box snapshot remove again --yes"),
        ask("box stop"),
        # The box is stopped, so nothing listens.
        ask("box ports add 4000 --yes"),
        ask("box ports"),
        ask("box proxy-config nginx"),
        ask("box ports remove 4000"),
        ask("box clone twin"),
        ask("box destroy --box twin --yes"),
    ]


def about_the_host():
    return [
        ask("--version"),
        ask("metrics"),
        ask("cluster status", may_be_blank=True),
        ask("doctor", None, may_be_blank=True),
        ask("shield", None, may_be_blank=True),
    ]
