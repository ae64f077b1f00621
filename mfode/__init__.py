"""Reinforcement learning in signalling games, after Hu, Skyrms and Tarrès (arXiv:1103.5818).

In a signalling game, a sender observes a state and sends a signal, and a receiver observes the
signal and acts. Both learn by reinforcing the choices that paid off. mfode simulates that learning,
derives and solves its mean-field ODE, finds the equilibria and their stability, and checks proofs.

Classes
-------
Game
    The paper's signalling game: states, signals, a prior, rewards and initial weights.
Model, Chance, Choice
    A general game, and its chance moves and learned moves. `mfode.models` has predefined ones.
rules.Rule
    The base class of learning rules. The default is the paper's, `rules.RothErev`.
InputError, LimitError
    The errors for invalid input, and for a request that exceeds a size limit.

Functions
---------
analyze
    Run the whole analysis of a game or a model, and write an HTML report.
simulate, load, sweep
    Simulate runs, load saved runs, or simulate over a grid of settings.
mean_field, flow
    Derive the mean-field ODE, or solve it numerically.
equilibria, stable_graphs, bifurcations
    List the equilibria, the graphs of the stable ones, or the parameter values where they change.
classify, classify_strategy
    Test whether a point or a pair of strategies is an equilibrium, and whether it is stable.
verify, check_lyapunov, find_lyapunov
    Check the paper's claims, check a Lyapunov function, or search for one.

Each name is imported on first use. Figures are in `mfode.plots`, and ``mfode --help`` in a shell
lists the commands.

Examples
--------
With two states and two signals, giving each state its own signal is stable. Using both signals
equally in both states is not.

>>> import mfode
>>> game = mfode.Game(states=2, signals=2)
>>> mfode.classify([[1, 0], [0, 1]], game).stable
True
>>> mfode.classify([[1, 1], [1, 1]], game).stable
False
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
