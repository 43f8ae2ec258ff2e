"""What the commands do to files. Nothing here prints, and nothing needs Typer.

Each command is one function, such as `fit.fit_file`, which `cli/` calls with the flags' values.
Most of them take the same steps:

1. `DataFile.opened` gives a `Table`, whose rows come in batches.
2. The columns are given their purpose. `LabelledTable` finds the target and the other roles.
   `features.choose_features` picks the features of a new model, and `model_columns` finds those
   of a saved one.
3. The batches are read, in as many passes as the work needs. A text file is parsed only once, and
   each column's type is settled before its first batch is given.
4. The rows go to the code that serves the Python functions too, in `_models/` or `_workflows/`.
"""
