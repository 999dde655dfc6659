"""Transcripts with just the records that `why` reads, as the client writes them."""

import json

from rig.home import write


def turn(home, session, day, prompt, *calls, fork_of=None):
    """A prompt and its calls, each a tool's name, its input, and perhaps the file's text before."""
    common = {"sessionId": session, "cwd": str(home.project)}
    ids = {"promptId": f"{session}-{day}", "turnPromptId": f"{fork_of or session}-{day}"}
    records = [{"type": "user", "message": {"content": prompt}, **ids}]
    for number, (name, given, *original) in enumerate(calls):
        call = f"call-{fork_of or session}-{day}-{number}"
        records.append(
            {
                "type": "assistant",
                "message": {"content": [{"type": "tool_use", "id": call, "name": name, "input": given}]},
            }
        )
        answer = {"type": "tool_result", "tool_use_id": call, "is_error": original == ["refused"]}
        result = {"originalFile": original[0] if original else None}
        records.append(
            {"type": "user", "message": {"content": [answer]}, "toolUseResult": result, "promptId": ids["promptId"]}
        )
    dated = (common | each | {"timestamp": f"2026-01-{day:02}T10:00:{at:02}.000Z"} for at, each in enumerate(records))
    path = home.store.parent / f"{session}.jsonl"
    return write(path, (path.read_text() if path.exists() else "") + "".join(json.dumps(each) + "\n" for each in dated))
