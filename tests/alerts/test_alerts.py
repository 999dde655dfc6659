import json
import os
import re
import socket
import subprocess
import time
import urllib.request

import pytest

from rig.home import REPOSITORY, later, pointers, rules, sql, write

HOUR = 3600
FAILED = {"MONITOR_SERVICE_RESULT": "exit-code", "MONITOR_EXIT_STATUS": "1"}


@pytest.fixture
def heard(guarded):
    """Runs the timer, then the alert unit if it failed, and returns what reached the user's command."""
    inbox = guarded.root / "inbox"
    guarded.set_limits(f'[alert]\ncommand = sh -c \'cat >> "$0"; test ! -e "$0.down"\' {inbox}  ; a comment\n')

    def heard(hours=0, monitor=None):
        write(inbox, "")
        if monitor or guarded.run("check", "--timer", status=None, launcher=later(hours * HOUR)).returncode:
            guarded.run("alert", "memwarden", status=None, env=monitor or FAILED, launcher=later(hours * HOUR))
        return [json.loads(line) for line in inbox.read_text().splitlines()]

    return heard


def test_a_full_index_is_told_when_new_or_worse_then_daily(guarded, heard):
    told = []
    for hours, lines in ((0, 185), (6, 185), (12, 201), (18, 190), (35, 201), (37, 201), (38, 10), (39, 185)):
        write(guarded.store / "MEMORY.md", pointers(lines))
        told.append(len(heard(hours)))
    assert told == [1, 0, 1, 0, 0, 1, 0, 1]


def test_the_command_gets_the_stores_and_events_of_the_check(guarded, heard):
    guarded.lock()
    write(guarded.store / "MEMORY.md", pointers(201, hook="PRIVATE"))
    report = guarded.check(status=1)
    (alert,) = heard()
    assert (alert["stores"], alert["events"]) == (report["stores"], report["events"])
    assert "201/200 lines" in alert["message"] and "PRIVATE" not in json.dumps(alert)


def test_a_failed_delivery_is_tried_again_until_it_works(guarded, heard):
    guarded.lock()
    down = write(guarded.root / "inbox.down", "")
    assert len(heard()) == len(heard(6)) == 1
    down.unlink()
    assert [len(alert["events"]) for alert in heard(12)] == [1]
    guarded.run("check", "--timer")


def test_ack_does_not_accept_what_only_an_undelivered_alert_would_have_told(guarded, heard):
    guarded.lock()
    guarded.run("check", status=1)
    (guarded.store / "note-1.md").unlink()
    write(guarded.root / "inbox.down", "")
    heard()
    assert "1 removed" in guarded.run("ack", 1, status=1).out
    guarded.run("ack", 1)


def test_ack_silences_what_was_owed_but_not_the_weekly_timers_alert(guarded, heard):
    guarded.consolidate()
    down = write(guarded.root / "inbox.down", "")
    heard()
    guarded.run("ack")
    assert heard() == []
    sql(guarded, "UPDATE copies SET data = x'00' WHERE rowid = 2")
    guarded.run("admin", "weekly", status=1)
    guarded.run("alert", "memwarden-weekly", status=1, env=FAILED)
    down.unlink()
    write(guarded.store / "MEMORY.md", pointers(201))
    assert ["not loaded" in alert["message"] for alert in heard()] == [False, True]


def test_under_our_own_alert_unit_an_event_fails_the_timer_until_it_is_delivered(guarded):
    guarded.lock()
    for status in (1, 1):
        guarded.run("check", "--timer", status=status, env={"MEMWARDEN_AWAIT_DELIVERY": "1"})
    assert "no desktop" in guarded.run("alert").out
    guarded.run("check", "--timer", env={"MEMWARDEN_AWAIT_DELIVERY": "1"})
    assert guarded.run("alert").out == "Nothing to report\n"


@pytest.mark.parametrize(
    ("result", "status", "words"),
    [
        ("timeout", "TERM", "timed out"),
        ("signal", "KILL", "crashed"),
        ("exit-code", "203", "missing"),
        ("exit-code", "1", "crashed"),
    ],
)
def test_a_broken_guard_is_told_from_a_finding(guarded, heard, result, status, words):
    write(guarded.store / "MEMORY.md", pointers(201))
    guarded.run("check", "--timer", status=1, env={"INVOCATION_ID": "earlier"})
    (alert,) = heard(
        monitor={"MONITOR_SERVICE_RESULT": result, "MONITOR_EXIT_STATUS": status, "MONITOR_INVOCATION_ID": "now"}
    )
    assert alert["kind"] == "failure" and words in alert["message"]


def test_a_bad_setting_stops_the_check_and_not_the_alert(guarded, heard):
    config = guarded.path / ".config/memwarden/config.ini"
    write(config, config.read_text() + "[check]\nwarn = lots\n")
    assert "check.warn is 'lots'" in heard()[0]["message"]


def test_an_alert_that_found_the_user_logged_out_stays_owed_until_the_desktop_is_back(guarded):
    shown, unit = guarded.root / "shown", {"MEMWARDEN_AWAIT_DELIVERY": "1"}
    write(guarded.bin / "notify-send", f'#!/bin/sh\necho "$@" > {shown}\n').chmod(0o755)
    guarded.run("alert", "--test", env={"DISPLAY": ":0"})
    guarded.lock()
    for env in ({}, {}, {"DISPLAY": ":0"}):
        guarded.run("check", "--timer", status=1, env=unit)
        guarded.run("alert", "memwarden", env=env)
        assert ("consolidated" in shown.read_text()) == bool(env)
    guarded.run("check", "--timer", env=unit)


def test_a_test_that_reaches_no_person_says_so(guarded):
    assert "set [alert] command in ~/.config/memwarden/config.ini" in guarded.run("alert", "--test", status=None).out
    if not os.path.exists("/dev/log"):
        guarded.run("alert", "--test", status=1)
        assert "reached nobody" in guarded.run("status", status=1).out and rules(guarded.check()) == ["alert-broken"]
    guarded.set_limits("[alert]\ncommand = cat\n")
    assert "[alert] command" not in guarded.run("alert", "--test").out and rules(guarded.check()) == []


def test_osascript_gets_the_text_as_arguments_and_an_inherited_journal_stream_is_not_believed(guarded):
    write(guarded.bin / "osascript", f'#!/bin/sh\nprintf "%s|" "$@" > {guarded.root}/shown\n').chmod(0o755)
    done = guarded.run("alert", "--test", env={"JOURNAL_STREAM": "8:1234"})
    assert (guarded.root / "shown").read_text().endswith("|--|This is a test of memwarden's alerts|Nothing is wrong.|")
    assert "Nothing is wrong" in done.out and "<5>" not in done.err


def test_a_message_about_many_stores_fits_a_slack_section(guarded, heard):
    for n in range(12):
        write(guarded.store_of(guarded.add_project(f"{'long-name-' * 12}{n}")) / "MEMORY.md", pointers(210))
    (alert,) = heard()
    assert 2000 < len(alert["message"]) < 3000 and alert["message"].endswith("more; run memwarden check")


def test_a_hung_channel_does_not_stop_the_others(guarded):
    guarded.set_limits("[alert]\ncommand = sleep 600\ntimeout = 1\n")
    write(guarded.bin / "notify-send", f'#!/bin/sh\necho "$@" > {guarded.root}/shown\n').chmod(0o755)
    channels = guarded.json("alert", "--test", status=1, env={"DISPLAY": ":0"})["channels"]
    assert (channels["command"], channels["desktop"]) == ("failed: no answer in 1 s", "sent")
    assert "Nothing is wrong" in (guarded.root / "shown").read_text()


def test_metrics_that_cannot_be_written_alert_beside_the_event(guarded):
    guarded.lock()
    guarded.run("check", "--timer", "--metrics-file", "/nowhere/m.prom", status=1)
    assert re.search(r"consolidated.*\ncannot write the metrics", guarded.run("alert").out)


def test_metrics_mark_no_event_as_reported(guarded):
    guarded.consolidate()
    assert re.search(r'unreviewed_events\{.*"consolidation"\} 1\n', guarded.run("metrics").out)
    guarded.run("check", status=1)
    guarded.run("check", "--timer", status=1)


@pytest.mark.needs("promtool", "prometheus-node-exporter")
def test_a_real_node_exporter_serves_what_the_timer_wrote(guarded):
    write(guarded.claude / 'projects/a"b\\c\nd\udce9/memory/MEMORY.md', pointers(221))
    file = guarded.root / "tmp/memwarden.prom"
    guarded.run("check", "--timer", "--metrics-file", file, status=1)
    guarded.execute(["/usr/bin/promtool", "check", "metrics"], stdin=file.read_bytes(), check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    flags = ["--collector.disable-defaults", "--collector.textfile", f"--collector.textfile.directory={file.parent}"]
    with subprocess.Popen(["/usr/bin/prometheus-node-exporter", f"--web.listen-address={address}", *flags]) as exporter:
        for _ in range(200):
            try:
                served = urllib.request.urlopen(f"http://{address}/metrics").read().decode()
                break
            except OSError:
                time.sleep(0.05)
        exporter.kill()
    assert "node_textfile_scrape_error 0" in served
    assert re.search(r'memwarden_index_cut_lines\{.*a\\"b\\\\c\\nd.*\} 21\n', served)


@pytest.mark.needs("promtool")
def test_the_alert_rules_fire_for_a_silent_guard_and_each_kind_of_alert(home):
    series = {
        'memwarden_last_success_timestamp_seconds{user="u"}': 0,
        'memwarden_index_cut_lines{user="u"}': 21,
        'memwarden_limits_known{user="u"}': 1,
        'memwarden_stores{user="u",status="alert"}': 1,
        'memwarden_findings{user="u",severity="error"}': 1,
        'memwarden_weekly_failed{user="u"}': 1,
    }
    at_once = (
        "MemwardenIndexCut",
        "MemwardenStoreNeedsAttention",
        "MemwardenNeedsAttention",
        "MemwardenHistoryDamaged",
    )

    def firing(time, *names):
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names]
        return {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": time, "exp_samples": samples}

    case = {
        "input_series": [{"series": name, "values": f"{value}+0x1600"} for name, value in series.items()],
        "promql_expr_test": [firing("23h", *at_once), firing("25h", *at_once, "MemwardenSilent")],
    }
    suite = {"rule_files": [str(REPOSITORY / "docs/prometheus-rules.yml")], "tests": [case | {"interval": "1m"}]}
    done = home.execute(["/usr/bin/promtool", "test", "rules", write(home.root / "suite.yml", json.dumps(suite))])
    assert done.returncode == 0, done.out + done.err
