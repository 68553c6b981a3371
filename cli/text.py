"""Tables for a terminal."""

import pandas as pd


def aligned(table: pd.DataFrame) -> str:
    return "\n".join(f"  {line}" for line in table.to_string(index=False, float_format="{:.3g}".format).splitlines())
