"""Version vectors: for each machine, how many times it has changed a file."""

from collections.abc import Mapping

Vector = dict[str, int]


def descends(one: Mapping[str, int], other: Mapping[str, int]) -> bool:
    """Whether `one` has all the changes of `other`. A vector descends from itself."""
    return all(one.get(machine, 0) >= changes for machine, changes in other.items())


def joined(one: Mapping[str, int], other: Mapping[str, int]) -> Vector:
    return {machine: max(one.get(machine, 0), other.get(machine, 0)) for machine in sorted({*one, *other})}


def advanced(vector: Mapping[str, int], machine: str) -> Vector:
    return joined(vector, {machine: vector.get(machine, 0) + 1})
