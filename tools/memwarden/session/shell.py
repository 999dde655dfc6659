"""What a shell command plainly does to files. What this cannot see is put back after the call."""

import glob
import os
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import groupby

_HERE_DOCUMENT = r"""(?ms)<<-? ?['"]?(\w+)['"]?([^\n]*)\n.*?^\s*\1$"""
_PREFIXES = ("sudo", "command", "env", "exec", "git", "then", "do", "else", "{", "!")
_REMOVE = ("rm", "unlink", "shred", "trash")
_LOOK = r"(cd|pwd|ls|cat|head|tail|wc|grep|rg|echo|git (status|log|diff|show))( [^>`]*)?"
_WRITE_NOTHING = ("", ":", "true", "echo", "echo -n", "printf", "cat /dev/null")


def _commands(text: str) -> Iterator[list[str]]:
    """Each one's words. A subshell's brackets are commands of their own."""
    text = re.sub(_HERE_DOCUMENT, r"<<document \2", text).replace("\\\n", " ")
    lexer = shlex.shlex(text, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    for is_between, words in groupby(lexer, lambda word: bool(word) and not word.strip("();|&\n")):
        if not is_between:
            yield list(words)
        else:
            yield from ([sign] for sign in "".join(words) if sign in "()")


def _paths(word: str, directory: str) -> list[str]:
    """A symlink is removed itself, and not what it leads to."""
    path = os.path.join(glob.escape(directory), os.path.expanduser(os.path.expandvars(word)))
    found = (os.path.split(each.rstrip("/")) for each in glob.glob(path))
    return [os.path.normpath(os.path.join(os.path.realpath(folder), name)) for folder, name in found]


def _ended_words(words: list[str]) -> list[str]:
    if ">" in words[:-1] and " ".join(words[: words.index(">")]).strip() in _WRITE_NOTHING:
        return [words[words.index(">") + 1]]
    own = words[: next((at for at, word in enumerate(words) if word[:1] in ("<", ">")), len(words))]
    program, operands = os.path.basename(own[0]) if own else "", [word for word in own[1:] if not word.startswith("-")]
    if program in _REMOVE and "--cached" not in own:
        return operands
    if program == "truncate" and {"0", "-s0", "--size=0"}.intersection(own):
        return operands
    if program == "cp" and operands[:1] == ["/dev/null"]:
        return operands[1:]
    if program == "ln":
        return [word for word in operands[-1:] if word.endswith(".md") and operands[1:]]
    if program == "mv":
        return operands[1:] if "-t" in own[:2] else operands[:-1]
    return []


def only_looks(command: str) -> bool:
    try:
        commands = [" ".join(words) for words in _commands(command)]
    except ValueError:
        return False
    return bool(commands) and all(re.fullmatch(_LOOK, each) for each in commands)


def removes_a_pin(command: str) -> bool:
    return any({"pin", "--remove"} <= set(words) and "memwarden" in " ".join(words) for words in _commands(command))


def ended_paths(command: str, directory: str) -> Iterator[str]:
    """Real paths, of files or of whole folders. A ValueError if the command's quotes do not match."""
    return _paths_in(command, directory, _ended_words)


def _paths_in(command: str, directory: str, choose: Callable[[list[str]], list[str]]) -> Iterator[str]:
    outer: list[str] = []
    for words in _commands(command):
        if words == ["("]:
            outer.append(directory)
        elif words == [")"] and outer:
            directory = outer.pop()
        while words and (words[0] in _PREFIXES or re.match(r"\w+=", words[0])):
            del words[0]
        if words[:1] == ["cd"]:
            directory = os.path.join(directory, os.path.expanduser(os.path.expandvars([*words, "~"][1])))
        for word in choose(words) if words else ():
            yield from _paths(word, directory)


def _rewritten_words(words: list[str]) -> list[str]:
    """To append to a file is not to rewrite it."""
    program, operands = os.path.basename(words[0]), [word for word in words[1:] if not word.startswith("-")]
    redirected = [after for word, after in zip(words, words[1:]) if word in (">", ">|")]
    edits_in_place = program in ("sed", "perl") and any(re.match(r"-\w*i|--in-place", word) for word in words)
    if edits_in_place or (program == "tee" and not {"-a", "--append"}.intersection(words)):
        return [*redirected, *operands]
    return [*redirected, *(operands[-1:] if program in ("cp", "mv") else ())]


def rewritten_paths(command: str, directory: str) -> Iterator[str]:
    """Those of the existing files whose text the command plainly replaces."""
    return _paths_in(command, directory, _rewritten_words)
