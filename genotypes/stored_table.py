"""The sample table within a genotype store: every column of it, so that any can choose samples later."""

import numpy as np
import pandas as pd

from ..deploy.chunks import Variable
from .sample_table import PARSED
from .store import GenotypeStore
from .tables import Table


def table_variables(table: Table) -> dict[str, Variable]:
    # One array, since headers can be longer than a file's name or clash with VCF Zarr's own arrays.
    cells = table.cells.astype("str").fillna("").to_numpy(object)
    return {
        "sample_table": Variable(("samples", "sample_columns"), str, cells),
        "sample_column": Variable(("sample_columns",), str, table.cells.columns.to_numpy(object)),
    }


def stored_table(store: GenotypeStore) -> Table:
    ids = store.read("sample_id")
    table = Table(store.path, pd.DataFrame(index=pd.RangeIndex(1, len(ids) + 1)))
    if "sample_table" not in store:
        return table.assign(id=ids, date_bp=store.read("sample_date_bp"))
    columns = dict(zip(store.read("sample_column"), store.read("sample_table").T, strict=True))
    parsed = {
        name: np.where(columns[name] == "", "nan", columns[name]).astype(float) for name in columns if name in PARSED
    }
    return table.assign(**columns | parsed)
