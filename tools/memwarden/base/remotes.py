"""The addresses of git remotes: one name for all the usual spellings of each, and never a credential."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from memwarden.base import git
from memwarden.base.files import decode, read_file
from memwarden.base.paths import home, which

_USER = r"[^\s/]*@"  # up to the last @, since a user's name may be a mail address
_SAME_HOSTS = {
    "ssh.github.com": "github.com",
    "www.github.com": "github.com",
    "altssh.gitlab.com": "gitlab.com",
    "altssh.bitbucket.org": "bitbucket.org",
}
_SAME_FORMS = (
    (r"^(?:ssh\.dev\.azure\.com|vs-ssh\.visualstudio\.com)/v3/", "dev.azure.com/"),
    (r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?", r"dev.azure.com/\1/"),
    (r"^(dev\.azure\.com/[^/]+)/_git/([^/]+)$", r"\1/\2/\2"),  # a repository that has the name of its project
    (r"^(dev\.azure\.com/.*)/_git/", r"\1/"),
    (r"^(?!github\.com|gitlab\.com)([^/]+)/(?:bitbucket/)?scm/(?=[^/]+/[^/]+$)", r"\1/"),  # Bitbucket Server over https
)


def without_credentials(text: str) -> str:
    """Return a text whose addresses have no password, token or query. The user of an ssh address is none of those."""
    text = re.sub(r"(?i)\b((?:ssh|git\+ssh)://[^\s/:@]*):[^\s/]*@", r"\1@", text)
    text = re.sub(rf"(?i)\b((?:https?|ftps?|git)://){_USER}", r"\1", text)
    return re.sub(r"(://[^\s?#]*)[?#][^\s'\"]*[^\s'\":]", r"\1", text)


def has_credentials(address: str) -> bool:
    """A short user name without a password is none. Hosts such as Azure put one into the addresses that they show."""
    return without_credentials(address) != re.sub(r"^(https?://)[A-Za-z][\w.-]{0,19}@(?![^/]*@)", r"\1", address)


def name_of(address: str, top: str = "/") -> str:
    """Return `host/path`, or a local repository's path. A relative one starts at `top`."""
    from urllib.parse import unquote

    url = re.match(rf"(?i)[a-z][a-z0-9+.-]*://(?:{_USER})?(\[.*?\]|[^:/]*)(?::\d*)?([^?#]*)", address)
    like_scp = re.match(rf"(?:{_USER})?(\[.*?\]|[^:/]+):(.*)", address)
    if url:
        host, path = url[1], unquote(url[2])
    elif like_scp:
        host, path = like_scp[1], like_scp[2]
    else:
        host, path = "", os.path.normpath(os.path.join(top, os.path.expanduser(address)))
    path = path.lstrip("/").removeprefix("~/").rstrip("/").removesuffix(".git").rstrip("/")
    name = f"{_SAME_HOSTS.get(host.lower(), host)}/{path}".lower()
    for form, usual in _SAME_FORMS:
        name = re.sub(form, usual, name)
    return name


def addresses_of(top: str) -> list[str]:
    """Return those of a checkout's remotes as they are written, `origin` first. They may hold credentials."""
    try:
        config = decode(read_file(f"{git.shared_directory(top) or f'{top}/.git'}/config"))
    except OSError:
        return []
    sections = re.findall(r'(?ms)^\s*\[remote "([^"\n]*)"\](.*?)(?=^\s*\[|\Z)', config)
    sections.sort(key=lambda section: section[0] != "origin")
    values = (
        value for _, body in sections for value in re.findall(r'(?im)^\s*(?:push)?url\s*=\s*("[^"]*"|[^#;\n]*)', body)
    )
    return [address for value in values if (address := value.strip().strip('"'))]


def remote_of(top: str) -> str | None:
    """Return the name of a checkout's first remote. This runs no program, so an alias stays as it is."""
    return next((name_of(address, top) for address in addresses_of(top)), None)


def _real_host(alias: str) -> str:
    """Ask ssh what the user's settings make of a host. That opens no connection."""
    import subprocess

    config, programs = f"{home()}/.ssh/config", which("ssh")
    if programs and os.path.exists(config):
        with suppress(OSError, subprocess.TimeoutExpired):
            done = subprocess.run(
                [programs[0], "-G", "-F", config, "--", alias], input=b"", capture_output=True, timeout=5
            )
            return next(iter(re.findall(r"(?m)^hostname (\S+)", decode(done.stdout))), alias)
    return alias


def resolved(address: str, top: str = "/") -> str:
    """Return the name of a remote after git's `insteadOf` and ssh's aliases. This is slow."""
    rules = decode(git.ask(top, "config", "--null", "--get-regexp", r"^url\..*\.insteadof$") or b"").split("\0")[:-1]
    pairs = (rule.removeprefix("url.").partition(".insteadof\n")[::2] for rule in rules)
    for full, short in sorted(pairs, key=lambda pair: -len(pair[1])):
        if address.startswith(short):
            address = full + address.removeprefix(short)
            break
    host, _, path = name_of(address, top).partition("/")
    is_over_ssh = host and not re.match(r"(?i)(?:https?|git)://", address)
    real_host = _real_host(host) if is_over_ssh else host
    is_only_a_route = not is_an_alias(host) and real_host.replace(".", "").isdecimal()
    return f"{host}/{path}" if real_host == host or is_only_a_route else name_of(f"{real_host}:{path}")


def is_an_alias(host: str) -> bool:
    """Whether it can be a name only on this machine, such as `github-work`."""
    return bool(host) and not re.fullmatch(r".+\.[a-z]+|[\d.]+|\[.*\]", host)


def may_be_one(name: str, other: str) -> bool:
    """Whether two remotes are the same, or differ only in that one's host is an alias that could not be resolved."""
    (host, _, path), (other_host, _, other_path) = name.partition("/"), other.partition("/")
    has_one_alias = bool(host and other_host) and is_an_alias(host) != is_an_alias(other_host)
    return path == other_path and (host == other_host or has_one_alias)
