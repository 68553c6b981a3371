"""A local worker's process. It imports the modules that it is given, and then reads Dask's arguments from its input."""

import gc
import json
import sys
from importlib import import_module

if __name__ == "__main__":
    gc.disable()
    from distributed.cli.dask_worker import main

    for module in sys.argv[1:]:
        import_module(module)
    # What libraries make as they load is never garbage.
    gc.freeze()
    gc.enable()
    # There are none if the driver has died.
    if arguments := sys.stdin.read():
        main(json.loads(arguments))
