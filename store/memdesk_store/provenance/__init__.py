"""From an output to its memories, from a memory to its outputs, and the runs between."""
