"""The stages' values as Arrow IPC.

A value is a tree of dataclasses, lists and dictionaries. Its first stream has one row, with a list column for
each array in it and the tree as JSON in its metadata. A stream for each of its tables follows.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

# The user's own functions cannot be stored, so a value holds their places in a list that the call supplies.
Functions = Sequence[Callable[..., Any]]


def write_value(value: Any, sink: Any, functions: Functions) -> None:
    writer = _Writer(functions)
    metadata = {"tree": json.dumps(writer.tree(value)), "tables": str(len(writer.tables))}
    row = [pa.LargeListArray.from_arrays(np.array([0, len(array)]), array) for array in writer.arrays]
    for table in (pa.table(row, [""] * len(row), metadata=metadata), *writer.tables):
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)


def read_value(source: pa.NativeFile, functions: Functions) -> Any:
    row = pa.ipc.open_stream(source).read_all()
    tables = [pa.ipc.open_stream(source).read_all() for _ in range(int(row.schema.metadata[b"tables"]))]
    return _Reader(row, tables, functions).value(json.loads(row.schema.metadata[b"tree"]))


class _Writer:
    def __init__(self, functions: Functions) -> None:
        self.arrays: list[pa.Array] = []
        self.tables: list[pa.Table] = []
        self._functions = functions
        self._known: dict[int, list[Any]] = {}  # the two sides of one file share their arrays

    def tree(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, np.ndarray | pa.Array | pa.Table):
            if id(value) not in self._known:
                self._known[id(value)] = self._set_aside(value)
            return self._known[id(value)]
        if isinstance(value, Path):
            return ["path", str(value)]
        if callable(value):
            return ["function", self._functions.index(value)]
        if type(value) in (list, tuple, dict):
            return [type(value).__name__, *map(self.tree, value.items() if type(value) is dict else value)]
        parts = value if isinstance(value, tuple) else [getattr(value, field.name) for field in fields(value)]
        return ["class", type(value).__module__, type(value).__name__, *map(self.tree, parts)]

    def _set_aside(self, value: Any) -> list[Any]:
        if isinstance(value, pa.Table):
            self.tables.append(value)
            return ["table", len(self.tables) - 1]
        if isinstance(value, pa.Array):
            self.arrays.append(value)
            return ["arrow", len(self.arrays) - 1]
        flat = np.ravel(value)
        if flat.dtype.kind == "u":  # most are codes into a small vocabulary
            flat = flat.astype(np.min_scalar_type(flat.max(initial=0)), copy=False)
        self.arrays.append(pa.array(flat))
        return ["numpy", len(self.arrays) - 1, value.dtype.str, value.shape]


class _Reader:
    def __init__(self, row: pa.Table, tables: list[pa.Table], functions: Functions) -> None:
        self._row, self._tables, self._functions = row, tables, functions
        self._arrays: dict[int, Any] = {}

    def value(self, tree: Any) -> Any:
        match tree:
            case ["numpy" | "arrow", place, *layout]:
                if place not in self._arrays:
                    self._arrays[place] = self._copy(place, *layout)
                return self._arrays[place]
            case ["table", place]:
                return self._tables[place]
            case ["path", path]:
                return Path(path)
            case ["function", place]:
                return self._functions[place]
            case ["class", module, name, *parts] if module.startswith("fastlink"):
                return getattr(import_module(module), name)(*map(self.value, parts))
            case [container, *items]:
                return {"dict": dict, "list": list, "tuple": tuple}[container](map(self.value, items))
        return tree

    def _copy(self, place: int, dtype: str = "", shape: Sequence[int] = ()) -> Any:
        """A view would keep the whole row alive. Being read-only, it would have kernels compile again."""
        array = self._row[place].chunk(0).values
        if not dtype:
            return pa.concat_arrays([array])
        return array.to_numpy(zero_copy_only=False).astype(dtype).reshape(shape)
