"""What stores held, and how they changed. Other folders use these modules, and no others:

records      the types: versions, changes, events
known        a known store, and the audiences
access       `History`, the open repository
recording    take a snapshot, now or by way of the spool
losses       judge what has been recorded, and say what an event has cost
past         the earlier versions of a file
plans        draft a change to a store
executor     vet one, and apply it
transfer     take in what transcripts or another machine know
maintenance  verify it, and thin it out
erasure      take out what is purged
rebuilding   salvage it
"""
