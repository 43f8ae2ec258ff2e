"""An entity's history as a query.

`query` joins the steps. `inputs` reads the table's cells, `entity` spells out each statistic, and
`windows` adds up a window in the way that is quick and exact in each engine.
"""
