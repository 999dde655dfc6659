"""What stores held, and how they changed. Other folders use these modules, and no others:

records      the types: versions, changes, events
known        a known store, and whom events are reported to
repository   `History`, which hides how all this is stored
open         open it, which only `Run` does; and tell whether a backup is due
readings     what is in a store at one moment
spool        readings that wait while the state is busy
snapshots    add a reading to history
judgement    decide which changes are a loss
texts        the text of a version
lost_text    the statements and notes that some changes have lost
replaced_text  what has taken their place
note_changes  what a change of a note comes to, for a person
news         the rules that came, changed or went without a loss
forgotten    the statements that a person has had forgotten
closing      when an event needs no more review
versions     the earlier versions of a file
ancestry     the ids of synced versions, and which descends from which
lineage      which versions are one note's, through its renames
plans        draft a change to a store
gate         refuse a plan that does more than it says
executor     apply a plan that passes the gate
calls        the tool calls that are under way, which automatic plans wait for
turns        the turns that are under way, and what they have written
imports      import what transcripts or another machine know
maintenance  verify, back up, thin out and rebuild
purge        take what is purged out of the state
showing      the way out for text that someone is to see
cleaner      keep it out of any other text
"""
