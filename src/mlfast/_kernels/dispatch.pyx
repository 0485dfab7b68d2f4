"""Picks the instruction set that the primitives run on."""

import os

cdef const mlf_primitives *chosen = mlf_available(0)


cdef const mlf_primitives *simd() noexcept nogil:
    return chosen


def available():
    """Return the instruction sets that this machine can run, best first."""
    names = []
    while mlf_available(len(names)) != NULL:
        names.append(mlf_available(len(names)).name.decode("ascii"))
    return names


def active():
    """Return the instruction set in use, or refuse the one that MLFAST_SIMD named."""
    if unavailable:
        use(unavailable)
    return chosen.name.decode("ascii")


def use(name):
    """Switch to another instruction set."""
    global chosen, unavailable
    names = available()
    if name not in names:
        raise ValueError(
            f"MLFAST_SIMD is {name!r}, which this machine cannot run. "
            f"Unset it, or choose from {', '.join(names)}."
        )
    chosen = mlf_available(names.index(name))
    unavailable = ""


# A bad name is refused on first use, since the command cannot catch an error in its own import.
unavailable = os.environ.get("MLFAST_SIMD", "")
if unavailable in available():
    use(unavailable)
