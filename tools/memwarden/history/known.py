"""What history knows of each store, and whom it tells. A check that finds nothing new needs no other record."""

from typing import Literal, NamedTuple, Optional

from memwarden.client.lock import Lock
from memwarden.memory.stores import Store

ReportedTo = Literal["by_hand", "by_timer", "by_hook"]  # each keeps its own mark of what it has reported

Audience = Literal["by_hand", "by_timer", "by_hook", "claude"]  # a hook tells the user of a session, or Claude
StoreKey = Literal[
    "judged by hook",  # the last snapshot that a hook has judged
    "worktree of",  # for a subagent's store in a worktree, the repository
    "successor",  # a cache: where a project that is gone may now be
    "exchanged",  # the exported records that the store has imported
    "by variable",  # a session's environment named it, which other processes cannot see
    "audited event",  # the last consolidation that was audited
    "audited sessions",  # by session, the last of its snapshots that was
    "lock that ended",  # the time of a lock whose consolidation a hook saw end
    "recalled by file",  # as the last judgement found it: the client loads no index, and picks notes itself
    "foreign notes",  # by name, the store and the project of the session that added a note here
    "written again",  # where forgotten statements stand
    "sync ledger",  # the version of each file that it last published or took
    "sync keys",  # all that its project has been known by in the place
    "synced",  # what was published of it, and how things stood when nothing was left to do
    "forgotten elsewhere",  # by the hash of a statement that another machine forgot, our last event at its arrival
    "remembered elsewhere",  # the same for one that was taken back there
    "reworded",  # by name, the hashes of another machine's rewordings of statements that were forgotten meanwhile
    "forgotten as",  # for such a hash that is no longer a statement's, those of the statements that have its words
    "both kept",  # by name, the version in which sync kept two rewrites of a line
    "deleted secrets",  # by name, the hashes of the versions that had one which the store no longer has
    "news watched",  # the last snapshot that was searched for news
    "secrets",  # by name, when a file was given what looks like one
]


class KnownStore(NamedTuple):
    """What history knows of a store, apart from its files."""

    store: Store
    present: bool  # it held something when it was last read
    mount: Optional[str]
    taken: Optional[float]  # when that was
    lock: Optional[Lock]
    stats: Optional[bytes]  # a cache: the signature of its listing then
    measured: Optional[bytes]  # a cache: what the last check made of it
