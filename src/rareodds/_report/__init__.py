"""Results as HTML pages that need no network.

`pages` puts a page together, and `folder` writes it with its figures. Each kind of page has a
module that makes its sentences, tables and charts, and a template of the same name that lays them
out: `evaluation_page`, `model_page`, `monitoring_page` and `sweep_page`.
"""
