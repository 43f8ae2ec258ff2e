"""An entity's history: columns that tell, for each row, what was known of its entity by then.

`definition` says which columns there are, and `names` how each is named and described. `inputs`
reads a table, `kernels` adds up its windows, and `computing` turns those sums into the columns.
"""
