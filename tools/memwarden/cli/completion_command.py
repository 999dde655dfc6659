"""Print a shell's completion script. It completes commands, flags, stores, notes and the events that wait.

eval "$(memwarden completion bash)"    # in ~/.bashrc
eval "$(memwarden completion zsh)"     # in ~/.zshrc
memwarden completion fish > ~/.config/fish/completions/memwarden.fish
"""

import os
import re
import sys
from argparse import ArgumentParser, Namespace
from typing import NamedTuple

from memwarden.base.words import printable
from memwarden.cli.completion import Candidate, Typed, candidates, typed_in
from memwarden.run import Run
from memwarden.terminal.commands import present

LENIENT = True
# A script hands the line so far back to this command, so it is never out of date. With no answer it offers files.
_SCRIPTS = {
    "bash": r"""_memwarden() {
    local word
    COMPREPLY=()
    while IFS= read -r word; do
        [ -z "$word" ] || COMPREPLY+=("$word")
    done <<<"$(MEMWARDEN_COMPLETE="${COMP_LINE:0:COMP_POINT}" MEMWARDEN_END=$2 memwarden completion bash 2>/dev/null)"
}
complete -o default -F _memwarden memwarden
""",
    "zsh": r"""#compdef memwarden
_memwarden() {
    local -a found
    found=(${(f)"$(MEMWARDEN_COMPLETE="${(j: :)words[1,CURRENT]}" memwarden completion zsh 2>/dev/null)"})
    _describe memwarden found || { compset -P '--*='; _files }
}
if [[ $funcstack[1] = _memwarden ]]; then
    _memwarden
else
    (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
    compdef _memwarden memwarden
fi
""",
    "fish": r"""function __memwarden_complete
    set -lx MEMWARDEN_COMPLETE (commandline -cp | string collect)
    set -l found (memwarden completion fish 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        complete -C "__memwarden_any_file "(commandline -ct)
    end
end
complete -c memwarden -f -k -a '(__memwarden_complete)'
""",
}


class Script(NamedTuple):
    shell: str
    script: str


def flags(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SCRIPTS)


def _for_bash(word: str, typed: Typed) -> str:
    """bash quotes nothing itself, and replaces only the end of a word that has a sign such as `=` in it."""
    end = typed_in(f"memwarden {typed.open_quote}{os.environ.get('MEMWARDEN_END', '')}").words[-1]
    rest = word[len(typed.words[-1]) - len(end) :]
    if typed.open_quote == "'":
        return rest.replace("'", r"'\''")
    if typed.open_quote:
        return re.sub(r'([\\"$`])', r"\\\1", rest).replace("!", r'"\!"')
    return re.sub(r"([^\w/.,@%+-])", r"\\\1", rest)


def _line(shell: str, candidate: Candidate, typed: Typed) -> str:
    word, about = candidate.word, printable(candidate.about)
    if shell == "bash":
        return _for_bash(word, typed)
    if shell == "zsh":
        return re.sub(r"([\\:])", r"\\\1", word) + (f":{about}" if about else "")
    return f"{word}\t{about}"


def main(run: Run, args: Namespace) -> int:
    if (line := os.environ.get("MEMWARDEN_COMPLETE")) is None:
        present(args, Script(args.shell, _SCRIPTS[args.shell]), lambda found: print(found.script, end=""))
        return 0
    typed = typed_in(line)
    sys.stdout.write("".join(f"{_line(args.shell, each, typed)}\n" for each in candidates(run.config, typed.words)))
    return 0
