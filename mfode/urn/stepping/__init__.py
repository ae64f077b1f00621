"""Simulation of any model under any rule, round by round, with many runs side by side.

The steps of one run depend on each other, so a single run leaves the processor mostly idle. Runs
are independent, so a group of them, one in each *lane*, advances together: each stage of each move
is one short loop over the lanes. In a model with many urns, the lanes can instead hold consecutive
rounds of one run (`blocks`).

`layout` describes a model by arrays. `draws` plays a round from those arrays, and is compiled once.
`updates` and `main_loop` call the rule, and are compiled once for each rule. `driver` is the entry
point from Python, and `absorption` finishes the runs whose urns can no longer change.
"""
