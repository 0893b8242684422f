"""How the module keeps its one process. module.test.ts runs each `case_` function in a new Python, by its name."""

import contextlib
import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tool_repair
from tool_repair import repair_function_args

SCHEMA = {"type": "object", "properties": {"tags": {"type": "array", "items": {"type": "string"}}}}
BINARY = os.environ.pop("TOOL_REPAIR_BIN")
FOLDER = Path.cwd()
# So long that only a hang can use it up.
PATIENT = 50


def stand_in(script="", name="binary"):
    """A program that notes its process id, runs `script`, and then becomes the real binary."""
    path = FOLDER / name
    path.write_text(f"#!/bin/sh\necho $$ >> '{FOLDER}/starts'\n{script}\nexec '{BINARY}' \"$@\"\n")
    path.chmod(0o755)
    return str(path)


def only_once(script):
    return f"if mkdir '{FOLDER}/once'; then {script}; fi"


def starts():
    path = FOLDER / "starts"
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def state_of(pid):
    """Empty if there is no such process, and Z for a zombie."""
    return subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()[:1]


def wait_until(condition):
    while not condition():
        time.sleep(0.01)


def check(tag, **options):
    return repair_function_args("t", {"tags": tag}, SCHEMA, **{"timeout": PATIENT, **options})


def is_repaired(tag, **options):
    return check(tag, **options)[0] == {"tags": [tag]}


def is_unchecked(tag, **options):
    result = check(tag, **options)
    return result == ({"tags": tag}, []) and result.outcome == {}


os.environ["TOOL_REPAIR_BIN"] = stand_in()


def case_threads():
    # Some lines are longer than a pipe holds.
    tags = [f"é{number}" * (30_000 if number % 20 == 0 else 1) for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(is_repaired, tags))
    assert len(starts()) == 1


def case_fork():
    def keep_checking():
        while not done.is_set():
            answers.append(is_repaired(f"parent{len(answers)}"))

    done, answers = threading.Event(), []
    assert is_repaired("before")
    thread = threading.Thread(target=keep_checking)
    thread.start()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert all(pool.map(is_repaired, [f"child{number}" for number in range(40)]))
    done.set()
    thread.join()
    assert all(answers)
    assert len(starts()) in (2, 3)


def case_forked_child_exits():
    assert is_repaired("before")
    if os.fork() == 0:
        sys.exit(0 if is_repaired("child") else 1)
    assert os.wait()[1] == 0
    assert is_repaired("after")
    parents, childs = starts()
    assert state_of(parents) not in ("", "Z") and state_of(childs) == ""


def case_parent_is_killed():
    """As when a server turns itself into a daemon: the child must not keep its parent's process alive."""
    reading, writing = os.pipe()
    if os.fork() == 0:
        is_repaired("parent")
        if os.fork() == 0:
            os.close(writing)
            os.read(reading, 1)
        os._exit(0)
    os.wait()
    wait_until(lambda: state_of(starts()[0]) in ("", "Z"))


def case_interrupt():
    gate = FOLDER / "gate"
    os.mkfifo(gate)
    stand_in(f"read line < '{gate}'")
    # Like Ctrl-C, the signal goes to the whole process group.
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Thread(target=lambda: (wait_until(starts), os.killpg(0, signal.SIGINT))).start()
        check("interrupted")
        raise AssertionError("the check was not interrupted")
    gate.write_text("go\n")
    assert is_repaired("first") and is_repaired("second")
    assert len(starts()) == 1


def case_crash():
    stand_in(only_once("exit 1"))
    assert is_unchecked("crashes")
    assert is_repaired("first")
    os.kill(starts()[-1], signal.SIGKILL)
    os.waitid(os.P_PID, starts()[-1], os.WEXITED | os.WNOWAIT)
    assert is_repaired("second")
    assert [state_of(pid) for pid in starts()[:2]] == ["", ""]


def case_hang():
    # As behind npm's launcher, the hung program is a child of the one that was started. It reads nothing.
    stand_in(only_once("echo '{}'; echo '{}'; sleep 100"))
    check("answered")
    assert is_unchecked("x" * 1_000_000, timeout=0.3)
    wait_until(lambda: is_repaired("next", timeout=4))
    assert state_of(starts()[0]) == ""


def case_hang_at_start():
    tool_repair.TIMEOUT_SECONDS = 1
    hang = FOLDER / "hang"
    hang.touch()
    stand_in(f"[ -e '{hang}' ] && sleep 100")
    assert is_unchecked("waits", timeout=1)
    assert is_unchecked("does_not_wait", timeout=None)
    hang.unlink()
    wait_until(lambda: is_repaired("later"))


def case_exit_during_a_hang():
    stand_in("sleep 100")
    threading.Thread(target=check, args=("hangs",), kwargs={"timeout": None}, daemon=True).start()
    wait_until(starts)


def case_banner():
    stand_in("echo Welcome")
    assert is_unchecked("first") and is_unchecked("second")


def case_missing():
    assert all(is_unchecked("a", binary=FOLDER / "late") for _ in range(3))
    stand_in(name="late")
    assert is_repaired("b", binary=FOLDER / "late")


def case_binaries():
    binaries = [None, stand_in(name="other")]
    assert all(is_repaired(str(number), binary=binaries[number % 2]) for number in range(6))
    assert len(starts()) == 2


def case_oversized():
    tag = "x" * 34_000_000
    result = check(tag)
    assert result[0]["tags"] is tag and "limit" in result.outcome["error"]
    assert is_repaired("next")
    assert len(starts()) == 1


def case_settings():
    def configure(folder, config):
        (FOLDER / folder / "state").mkdir(parents=True, exist_ok=True)
        (FOLDER / folder / "state/config.json").write_text(json.dumps(config))

    off = {"disabledRules": ["wrap-item"]}
    assert is_repaired("default")
    os.environ["UNRELATED"] = "1"
    assert is_repaired("default") and len(starts()) == 1
    configure(".", off)
    os.environ["TOOL_REPAIR_HOME"] = "state"
    assert not is_repaired("other_state_folder")
    configure(".", {})
    assert is_repaired("edited_config")
    configure("inner", off)
    os.chdir("inner")
    assert not is_repaired("other_working_folder")
    configure("inner", {"mdoe": "block"})
    assert is_unchecked("faulty_config")
    configure("inner", {})
    assert is_repaired("mended_config")


def case_unrelated_calls():
    """A session counts repeats and gives each note once. Calls that name no session must not share one."""
    outcomes = [check("same", host="hermes", config={"mode": mode}).outcome for mode in ["assist", "block"] * 4]
    assert [each["action"] for each in outcomes[:2]] == ["rewritten", "blocked"]
    assert outcomes == outcomes[:2] * 4


if __name__ == "__main__":
    globals()[f"case_{sys.argv[1]}"]()
    print(json.dumps(starts()))
