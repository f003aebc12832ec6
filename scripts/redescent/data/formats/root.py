"""ROOT files with TTrees or RNTuples, on disk or on an XRootD server."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from redescent.data.formats.base import Columns, Format, ReadRequest, TableInfo, choose_tree
from redescent.data.formats.nested import Leaf, choose, describe, leaves_of, split_entry
from redescent.data.sources import Location

TREE_CLASSES = ["TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple"]


def _open(path: Location) -> Any:
    import uproot

    # With fsspec's cache, a second try would get the dead connection of the first.
    return uproot.open({path: None}, array_cache=None, skip_instance_cache=True)


def _is_rntuple(tree: Any) -> bool:
    return hasattr(tree, "ntuple")


def _dotted(key: str) -> str:
    """The name of a branch of a split object: `met/pt` and `met/met.pt` both give `met.pt`."""
    names: list[str] = []
    for part in key.split("/"):
        first, *rest = part.rstrip(".").split(".")
        # A member's name may repeat those of the objects around it.
        outer = names[: names.index(first)] if rest and first in names else names
        names = [*outer, first, *rest]
    return ".".join(names)


def _branch_leaves(key: str, branch: Any, name: str) -> list[Leaf]:
    leaves = list(leaves_of(branch.interpretation.awkward_form(branch.file), name, key))
    if len(leaves) == 1 and not leaves[0].fields:
        # A member that is an array has its size in its name, which would read as an entry.
        name = re.sub(r"(\[\w*\])+$", "", name) if leaves[0].depth else name
        return [replace(leaves[0], name=name, type=branch.typename)]
    return leaves


def _leaves(tree: Any, is_needed: Callable[[str], bool] = bool) -> Iterator[Leaf]:
    """The leaves of the branches whose names pass. Working out a branch's type takes time."""
    if _is_rntuple(tree):
        stored = [(field.name, field.name, field) for field in tree.fields]
    else:
        stored = [
            (key, _dotted(key) if branch.parent is not tree else key, branch)
            for key, branch in tree.iteritems()
        ]
    for key, name, branch in stored:
        if not is_needed(name):
            continue
        try:
            if _is_rntuple(tree):
                yield from list(leaves_of(branch.to_akform()[0].content(key), name, key))
            # The branch of a split object holds nothing but its members, which follow it.
            elif not hasattr(branch.interpretation, "subbranches"):
                yield from _branch_leaves(key, branch, name)
        # uproot has errors of many kinds for the classes that it cannot read.
        except Exception:
            yield Leaf(name, key, (), "an unreadable type", None)


def _candidates(tree: Any, request: ReadRequest) -> list[Leaf]:
    """The leaves among which the wanted ones are, or else all, for the message to offer."""
    stems = {re.split(r"[./\[]", name)[0] for name in request.wanted}
    leaves = list(_leaves(tree, lambda name: re.split(r"[./\[]", name)[0] in stems))
    # A member may also be named by its path, as in `Jet/Jet.PT`.
    leaves += [replace(f, name=f.key) for f in leaves if "/" in f.key != f.name and not f.fields]
    names = {leaf.name for leaf in leaves}
    if all({name, split_entry(name)[0]} & names for name in request.wanted):
        return leaves
    return leaves + [leaf for leaf in _leaves(tree) if leaf.name not in names]


def _read_blocks(path: Location, request: ReadRequest) -> Iterator[Columns]:
    with _open(path) as file:
        trees = file.keys(filter_classname=TREE_CLASSES, cycle=False)
        if request.may_lack_trees and not trees:
            print(f"'{path}' has no tree, and so no events")
            return
        tree = file[choose_tree(path, trees, request.tree, f"{request.setting}.tree")]
        # An empty tree may have no branches either.
        if tree.num_entries == 0:
            return
        choices = choose(request.wanted, path, _candidates(tree, request))
        # An RNTuple can read one field of a record without the others.
        alone = set(tree.keys()) if _is_rntuple(tree) else set()
        keys = [c.leaf.name if c.leaf.name in alone else c.leaf.key for c in choices.values()]
        # All columns in one call, which over a network is one request.
        for arrays in tree.iterate([*dict.fromkeys(keys)], step_size=request.block_rows, how=dict):
            yield {name: choice.take(arrays[choice.leaf.key]) for name, choice in choices.items()}


def _list_tables(path: Location, setting: str) -> Iterator[TableInfo]:
    with _open(path) as file:
        for name in file.keys(filter_classname=TREE_CLASSES, cycle=False):
            tree = file[name]
            yield describe(name, (tree.num_entries,), _leaves(tree))


ROOT = Format(
    suffixes=(".root",), list_tables=_list_tables, read_blocks=_read_blocks, has_trees=True
)
