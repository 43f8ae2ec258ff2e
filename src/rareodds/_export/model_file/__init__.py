"""The model file: a zip archive that holds a model and no code.

Each part of the file is a msgspec Struct, and the Structs are the only place that lists its keys.
A Struct has the part's keys and their valid ranges, a class method `of` that makes it from the
model's own object, and a method `to_...` that checks it and makes that object again. So a new key
is added in one class, and `rareodds._migrations.model_files` fills it in for older files.

`manifest` holds the top level, and the `stored_...` modules the parts below it. `writing` and
`reading` put the parts together, `archive` packs them, and `saving` is what users call.
Reading a file must import no scikit-learn, which is slow to start. Only `parameters`, `writing`
and `saving` import it.
"""
