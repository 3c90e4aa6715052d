"""The errors that a user can cause. Each message says what was given and what to do instead."""


class KofnError(Exception):
    """Base of every error that a user can cause.

    Example:
        >>> try:
        ...     kofn.load_panel("absent.json")
        ... except kofn.KofnError as error:
        ...     print(error)
        Cannot read absent.json: No such file or directory.
    """


class InputError(KofnError, ValueError):
    """Data, a file or an option is not what it must be.

    Example:
        >>> kofn.Problem(kofn.Hamiltonian(3), k=5)
        Traceback (most recent call last):
        kofn.errors.InputError: Cannot choose k = 5 of only 3 variables.
    """


class LimitError(KofnError, ValueError):
    """The work is past a stated limit.

    Example:
        >>> kofn.all_subsets(10_000, 3)
        Traceback (most recent call last):
        kofn.errors.LimitError: ...
    """


class PluginError(KofnError):
    """A solver, objective or sparsifier is missing, failed to load, or broke its contract.

    Example:
        >>> kofn.make_part("solver", "oracle")
        Traceback (most recent call last):
        kofn.errors.PluginError: There is no solver 'oracle'. ...
    """


class SolverError(KofnError):
    """A solver ended without a selection.

    Example:
        >>> def solve(self, problem, *, time_limit, seed):
        ...     raise kofn.SolverError("The device is offline.")
    """


class Infeasible(KofnError):
    """It is proved that no selection keeps all of a problem's constraints.

    Example:
        >>> both = kofn.Linear({0: 1, 1: 1}, lower=2)
        >>> kofn.solve(kofn.Problem(kofn.Hamiltonian(3), k=1, constraints=[both]))
        Traceback (most recent call last):
        kofn.errors.Infeasible: No selection ...
    """
