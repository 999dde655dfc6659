import json
import os
import time

from rig.home import later, pointers, write


def age(home, hours):
    for name in ("checked", "hook-schedule", "timer.json"):
        if (home.state / name).exists():
            os.utime(home.state / name, (time.time() - hours * 3600,) * 2)


def wait_for(path):
    deadline = time.monotonic() + 60
    while not (path.exists() and path.stat().st_size) and time.monotonic() < deadline:
        time.sleep(0.05)
    return path.read_text()


def test_with_no_timer_a_session_starts_the_check_its_alert_and_the_weekly_work(guarded):
    guarded.set_limits(f"[alert]\ncommand = sh -c 'cat > {guarded.root}/alert'\n")
    write(guarded.store_of(guarded.add_project("other")) / "MEMORY.md", pointers(203))
    guarded.hook("SessionStart")
    assert not (guarded.state / "hook-schedule").exists()
    age(guarded, 7)
    guarded.hook("SessionStart")
    assert "other" in wait_for(guarded.root / "alert")
    assert json.loads(wait_for(guarded.state / "weekly.json"))["outcome"] != "error"
    started = (guarded.state / "hook-schedule").stat().st_mtime
    guarded.hook("UserPromptSubmit")
    assert (guarded.state / "hook-schedule").stat().st_mtime == started


def test_a_wiped_store_is_told_at_the_next_prompt_but_not_to_an_unattended_run(learned):
    for path in learned.store.glob("*.md"):
        path.unlink()
    learned.hook("PostToolUse", tool_name="Bash")
    assert "systemMessage" not in learned.hook("SessionStart", env={"CLAUDE_CODE_SESSION_ATTENDED": "0"})
    assert "lost memory" in learned.hook("UserPromptSubmit")["systemMessage"]


def test_an_index_that_is_still_cut_is_mentioned_again_after_a_day(guarded):
    write(guarded.store / "MEMORY.md", pointers(203))
    assert guarded.hook("SessionStart")
    write(guarded.state / "hook-schedule", "", age=-23 * 3600)
    assert guarded.hook("SessionStart", launcher=later(23 * 3600)) is None
    assert "3 lines not loaded" in guarded.hook("SessionStart", launcher=later(25 * 3600))["systemMessage"]


def test_installing_again_keeps_earlier_choices_until_each_is_switched_off(guarded):
    def switches(*flags):
        guarded.run("install", *flags, status=None)
        settings = guarded.settings.read_text() if guarded.settings.exists() else ""
        return [word for word in ("hook --state-dir", "--recall", "--protect") if word in settings]

    assert switches("--hooks", "--recall") == ["hook --state-dir", "--recall"]
    assert switches("--hooks", "--protect") == switches() == ["hook --state-dir", "--recall", "--protect"]
    assert switches("--no-recall") == ["hook --state-dir", "--protect"]
    assert switches("--no-hooks") == []
