"""The guard on every command's output.

A command replaces only its own unchanged files, only once the new ones are whole, and never an
input. `output_folder`, `output_file` and `run_folder` apply that to the three kinds of output.
"""

from decal.utils.manifest import written_by
from decal.utils.outputs.file import output_file
from decal.utils.outputs.folder import Output, is_unfinished, output_folder
from decal.utils.outputs.run import run_folder

__all__ = ["Output", "is_unfinished", "output_file", "output_folder", "run_folder", "written_by"]
