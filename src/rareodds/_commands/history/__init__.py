"""`rareodds history`: copying a file's rows, with each entity's history added.

`command` goes through the file twice. The first time, `reading` takes the few columns that a
history reads. `routes` works out the new columns from them in memory if they fit, and else leaves
that to `on_disk`. The second time, the rows are copied with the new columns beside them.
"""
