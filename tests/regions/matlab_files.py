"""Writing what MATLAB writes."""

from pathlib import Path

import h5py
import numpy as np
from scipy import sparse


def cells(*rows):
    array = np.empty((len(rows), len(rows[0])), dtype=object)
    for at, _ in np.ndenumerate(array):
        array[at] = rows[at[0]][at[1]]
    return array


def save_v73(path, variables):
    """As MATLAB lays out format 7.3: HDF5 behind a header, with every array transposed."""

    def write(group, name, value):
        if isinstance(value, dict):
            item, kind = group.create_group(name), "struct"
            for key, field in value.items():
                write(item, key, field)
        elif sparse.issparse(value):
            item, kind = group.create_group(name), "double"
            item.update(data=value.data, ir=value.indices, jc=value.indptr)
            item.attrs["MATLAB_sparse"] = value.shape[0]
        elif np.asarray(value).dtype == object:
            store = group.file.require_group("#refs#")
            cells = [
                write(store.create_group(str(len(store))), "cell", c).ref for c in value.T.flat
            ]
            item = group.create_dataset(
                name, data=np.reshape(cells, value.T.shape), dtype=h5py.ref_dtype
            )
            kind = "cell"
        elif np.asarray(value).dtype.kind == "U":
            letters = np.array([[ord(letter)] for letter in "".join(value)], np.uint16)
            item, kind = group.create_dataset(name, data=letters), "char"
        else:
            item = group.create_dataset(name, data=np.atleast_2d(value).T.astype(float))
            kind = "double"
        item.attrs["MATLAB_class"] = np.bytes_(kind)
        return item

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            write(file, name, value)
    with Path(path).open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
