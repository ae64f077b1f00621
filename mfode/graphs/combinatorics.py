"""The counting and unranking of subsets, surjections and integer partitions.

The *rank* of an object is its position, from 0, in a fixed order of all objects of its kind.
Each is rebuilt from its rank by retracing the recurrence that counts them.
"""

from collections.abc import Sequence
from math import comb


def split_by_rank(items: Sequence[int], size: int, rank: int) -> tuple[list[int], list[int]]:
    """Return the subset of this size and rank, and the other items."""
    chosen_items: list[int] = []
    other_items: list[int] = []
    subset_count = comb(len(items), size)
    for index, item in enumerate(items):
        with_item = subset_count * (size - len(chosen_items)) // (len(items) - index)
        if rank < with_item:
            chosen_items.append(item)
            subset_count = with_item
        else:
            other_items.append(item)
            subset_count -= with_item
            rank -= with_item
    return chosen_items, other_items


class BoxAssignments:
    """The assignments of labelled items to labelled boxes, with at least `min_size` in each box.

    The first item's box either has `min_size` items without it, or exactly `min_size` with it.
    """

    def __init__(self, max_items: int, max_boxes: int, min_size: int) -> None:
        self._min_size = min_size
        self._table = [[1]]
        for items in range(1, max_items + 1):
            companions = comb(items - 1, min_size - 1)
            row = [0]
            for boxes in range(1, min(max_boxes, items // min_size) + 1):
                minimal_box_count = companions * self._table[items - min_size][boxes - 1]
                row.append(boxes * (self.count(items - 1, boxes) + minimal_box_count))
            self._table.append(row)

    def count(self, items: int, boxes: int) -> int:
        """Count the assignments."""
        row = self._table[items]
        return row[boxes] if boxes < len(row) else 0

    def unrank(self, items: Sequence[int], boxes: int, rank: int) -> list[list[int]]:
        """Return the contents of each box in the assignment of this rank."""
        contents: list[list[int]] = [[] for _ in range(boxes)]
        open_boxes = contents.copy()
        pending = list(items)
        while pending:
            per_box = self.count(len(pending), len(open_boxes)) // len(open_boxes)
            box, rank = divmod(rank, per_box)
            open_boxes[box].append(pending.pop(0))
            if rank >= (open_count := self.count(len(pending), len(open_boxes))):
                rank, choice = divmod(rank - open_count, comb(len(pending), self._min_size - 1))
                closed_box = open_boxes.pop(box)
                if self._min_size > 1:
                    companions, pending = split_by_rank(pending, self._min_size - 1, choice)
                    closed_box += companions
        return contents


class Partitions:
    """The integer partitions of a total into a bounded number of parts.

    Either the last part is 0, or every part is positive and 1 can be taken from each.
    """

    def __init__(self, max_total: int, max_parts: int) -> None:
        self._table = [[1] * (max_parts + 1)]
        for total in range(1, max_total + 1):
            row = [0]
            for part_count in range(1, max_parts + 1):
                row.append(row[-1] + self.count(total - part_count, part_count))
            self._table.append(row)

    def count(self, total: int, part_count: int) -> int:
        """Count the partitions."""
        return self._table[total][part_count] if total >= 0 else 0

    def unrank(self, total: int, part_count: int, rank: int) -> list[int]:
        """Return the partition of this rank, padded with zeros to `part_count` entries."""
        sizes = [0] * part_count
        while total:
            if rank < (shorter_count := self.count(total, part_count - 1)):
                part_count -= 1
            else:
                rank -= shorter_count
                total -= part_count
                sizes[:part_count] = [size + 1 for size in sizes[:part_count]]
        return sizes
