"""The engine behind xarray.open_dataset("run.weir"). Arrays are read only when they are used."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from .errors import NotFound
from .reader import Reader, Step
from .variable import Variable


class Source:
    """One reader for all of a data set's arrays. A copy in another process opens its own."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = threading.Lock()
        self.reader: Reader | None = None
        self.current: Step | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.name,)

    def opened(self) -> Reader:
        self.reader = self.reader or Reader(self.name)
        return self.reader

    def step(self, index: int) -> Step:
        if not self.current or self.current.index != index:
            self.current = None
            self.current = self.opened().seek(index)
        return self.current

    def has_step(self, index: int) -> bool:
        try:
            return bool(self.step(index))
        except NotFound:
            return False

    def kept_steps(self) -> range:
        end = self.opened().step_count()
        first, beyond = 0, 0 if end and self.has_step(0) else end
        while first < beyond:  # under keep= the first ones are gone
            middle = (first + beyond) // 2
            first, beyond = (first, middle) if self.has_step(middle) else (middle + 1, beyond)
        return range(first, end)

    def close(self) -> None:
        with self.lock:
            if self.reader:
                self.reader.close()
            self.reader = self.current = None


class LazyArray(BackendArray):
    """A variable through `steps`, or with `is_static` in the first of them alone."""

    def __init__(
        self, source: Source, variable: Variable, steps: list[int], is_static: bool
    ) -> None:
        self.source, self.steps, self.is_static = source, steps, is_static
        self.name, self.dtype, self.step_shape = variable.name, variable.dtype, variable.shape
        self.shape = variable.shape if is_static else (len(steps), *variable.shape)

    def __getitem__(self, key: Any) -> Any:
        adapter: Any = indexing.explicit_indexing_adapter
        return adapter(key, self.shape, indexing.IndexingSupport.BASIC, self.read)

    def read_step(self, index: int, key: tuple[Any, ...]) -> Any:
        variable = self.source.step(index)[self.name]
        if (variable.shape, variable.dtype) != (self.step_shape, self.dtype):
            raise ValueError(f"{self.name} has another shape or type in step {index}")
        return np.asarray(variable[key], self.dtype)

    def read(self, key: tuple[Any, ...]) -> Any:
        with self.source.lock:
            if self.is_static:
                return self.read_step(self.steps[0], key)
            chosen = self.steps[key[0]]
            if not isinstance(chosen, list):
                return self.read_step(chosen, key[1:])
            shape = np.broadcast_to(0, self.step_shape)[key[1:]].shape
            values = np.empty((len(chosen), *shape), self.dtype)
            for i, index in enumerate(chosen):
                values[i, ...] = self.read_step(index, key[1:])
            return values


class Series(NamedTuple):
    """A variable as it first appears, and the steps that have it."""

    variable: Variable
    attrs: dict[str, Any]
    steps: list[int]


def survey(source: Source, steps: range) -> tuple[dict[str, Series], dict[int, float | None]]:
    """Also gives each step's time."""
    found: dict[str, Series] = {}
    times = {}
    for index in steps:
        step = source.step(index)
        times[index] = step.time
        for name in step:
            if name not in found:
                found[name] = Series(step[name], step[name].attrs, [])
            found[name].steps.append(index)
    return found, times


def describe(source: Source) -> xarray.Dataset:
    steps = source.kept_steps()
    if not steps:
        return xarray.Dataset()
    found, times = survey(source, steps)
    last = source.step(steps[-1])
    axis = last.dimension or "step"
    axes: dict[str, Sequence[int]] = {axis: steps}
    variables: dict[str, Any] = {}
    left_out = []
    for name, (variable, attrs, own) in found.items():
        later = last.get(name)
        if variable.local or (later and later.shape != variable.shape):
            left_out.append(name)
            continue
        is_static = variable.constant or (own == [steps[0]] and not later)
        dims = variable.dims or tuple(f"{name}_{d}" for d in range(variable.ndim))
        if not is_static:
            dims = (axis if len(own) == len(steps) else f"{name}_{axis}", *dims)
            axes[dims[0]] = own
        lazy: Any = indexing.LazilyIndexedArray
        variables[name] = (dims, lazy(LazyArray(source, variable, own, is_static)), attrs)
    if left_out:
        reason = "they are local, or change their shape"
        warnings.warn(f"{source.name}: {', '.join(left_out)} left out: {reason}", stacklevel=1)
    for name, indexes in axes.items():
        places = indexes if last.time is None else np.array([times[i] for i in indexes], float)
        variables.setdefault(name, ((name,), np.asarray(places), {}))
    return xarray.Dataset(variables, attrs=last.attrs)


class Backend(BackendEntrypoint):
    description = "Weir's files and staged steps"

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        if not isinstance(filename_or_obj, (str, os.PathLike)):
            return False
        return str(os.fspath(filename_or_obj)).rstrip("/").endswith(".weir")

    def open_dataset(  # type: ignore[override]
        self,
        filename_or_obj: Any,
        *,
        drop_variables: Iterable[str] | None = None,
        mask_and_scale: bool = True,
        decode_times: bool = True,
        concat_characters: bool = True,
        decode_coords: bool = True,
        use_cftime: bool | None = None,
        decode_timedelta: bool | None = None,
    ) -> xarray.Dataset:
        source = Source(os.fspath(filename_or_obj))
        decode: Any = xarray.decode_cf
        dataset: xarray.Dataset = decode(
            describe(source),
            drop_variables=drop_variables,
            mask_and_scale=mask_and_scale,
            decode_times=decode_times,
            concat_characters=concat_characters,
            decode_coords=decode_coords,
            use_cftime=use_cftime,
            decode_timedelta=decode_timedelta,
        )
        dataset.set_close(source.close)
        return dataset
